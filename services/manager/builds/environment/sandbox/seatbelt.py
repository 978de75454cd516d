"""The macOS sandbox. Written from the documented profile language; it has never been run on a Mac."""

from contextlib import ExitStack

from services.manager.builds.environment.sandbox.job import Job, Launch

SYSTEM = (
    *("/bin", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/share", "/System/Library", "/Library/Fonts"),
    *("/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/private/var/db/timezone"),
    # Homebrew's Python and Java load their libraries from other packages.
    *("/opt/homebrew/Cellar", "/usr/local/Cellar"),
    # python.org's Python starts from a framework, beside its bin and lib folders.
    "/Library/Frameworks/Python.framework",
)
PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.fonts"))
(allow iokit-get-properties)
(allow iokit-open (iokit-user-client-class "RootDomainUserClient"))
(allow mach-register mach-lookup (global-name-regex #"^(org\\.chromium|com\\.google\\.[Cc]hrome)"))
"""


class Seatbelt:
    name = "Seatbelt"
    remedy = "start Homecrew outside any other sandbox, or in its Docker set-up"

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        # Paths go in as parameters, so that no name can be read as part of the profile.
        paths = {f"READ{number}": path.resolve() for number, path in enumerate(job.readable(SYSTEM))}
        paths |= {f"WRITE{number}": path for number, path in enumerate(job.scratch.writable)}
        rules = [f'(allow file-read* file-map-executable (subpath (param "{key}")))' for key in paths]
        rules += [f'(allow file-write* (subpath (param "{key}")))' for key in paths if "WRITE" in key]
        rules += ["(allow network-outbound system-socket mach-lookup)"] * job.network
        parameters = [f"-D{key}={path}" for key, path in paths.items()]
        profile = PROFILE + "\n".join(rules)
        return Launch(["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--", *job.command])
