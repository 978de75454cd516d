"""The macOS sandbox. Written from the documented profile language; it has never been run on a Mac."""

from contextlib import ExitStack

from services.manager.builds.sandbox.job import Job, Launch

SYSTEM = (
    *("/bin", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/share", "/System/Library", "/Library/Fonts"),
    *("/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/private/var/db/timezone"),
    # Homebrew's Python and Java load their libraries from other packages.
    *("/opt/homebrew/Cellar", "/usr/local/Cellar"),
)
PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable (subpath (param "SCRATCH")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.fonts"))
(allow mach-register mach-lookup (global-name-regex #"^(org\\.chromium|com\\.google\\.[Cc]hrome)"))
"""


class Seatbelt:
    name = "Seatbelt"
    remedy = "start Homecrew outside any other sandbox, or in its Docker set-up"

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        # Paths go in as parameters, so that no name can be read as part of the profile.
        paths = {f"READ{number}": path.resolve() for number, path in enumerate(job.readable(SYSTEM))}
        reads = "".join(
            f'(allow file-read* file-map-executable (subpath (param "{key}")))\n' for key in paths
        )
        parameters = [f"-D{key}={path}" for key, path in {**paths, "SCRATCH": job.scratch.root}.items()]
        return Launch(["/usr/bin/sandbox-exec", "-p", PROFILE + reads, *parameters, "--", *job.command])
