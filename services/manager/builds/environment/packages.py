"""Getting packages: the one step with the network. It sees manifests and mirror settings, and no secret."""

import hashlib
import json
import re
import tomllib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from services.manager.builds.environment.results import BrokenEnvironment
from services.manager.builds.environment.sandbox.job import Job, Outcome
from services.manager.builds.environment.sandbox.scratch import scratch_folder
from services.manager.builds.environment.wording import NOISE, relative, shorten, why_it_ended

FETCH_SECONDS = 900
SETTING = re.compile(
    r"(?i)SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|CARGO_HTTP_CAINFO|(https?|no)_proxy"
    r"|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)|npm_config_((@[\w-]+:)?registry|cafile)"
    r"|PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|CERT|TRUSTED_HOST|PROXY|DEFAULT_TIMEOUT)"
)
SETTINGS_FILES = {
    "PIP_": ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    "npm_config_": ("~/.npmrc",),
    "": ("~/.config/go/env",),
}


def without_password(text: str) -> str:
    return re.sub(r"(?<=//)[^/\s]*@", "", text)


def network_settings(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    found = {}
    for prefix, files in SETTINGS_FILES.items():
        for file in filter(Path.is_file, (home / name.removeprefix("~/") for name in files)):
            for key, value in re.findall(r"(?m)^ *([@\w:-]+) *= *(\S+)", file.read_text(errors="replace")):
                found[prefix + (key.upper().replace("-", "_") if prefix == "PIP_" else key)] = value
    return {
        key: without_password(value) for key, value in {**found, **environ}.items() if SETTING.fullmatch(key)
    }


def cargo_sources(home: Path) -> str:
    """The mirrors in the user's Cargo settings. Cargo names its cache after them, so offline runs need them too."""
    with suppress(OSError, ValueError):
        sources = tomllib.loads((home / ".cargo/config.toml").read_text()).get("source", {})
        pairs = ((name, *pair) for name, source in sources.items() for pair in source.items())
        return without_password("\n".join(f'source."{n}".{key} = {json.dumps(v)}' for n, key, v in pairs))
    return ""


def cache_folder(cache: Path, command: str, files: Mapping[str, bytes]) -> Path:
    key = hashlib.sha256(repr((command, sorted(files.items()))).encode()).hexdigest()[:24]
    return cache.resolve() / "packages" / key


async def fetch(
    target: Path,
    files: Mapping[str, bytes],
    job_in: Callable[..., Job],
    settings: Mapping[str, str],
    run: Callable[[Job], Awaitable[Outcome]],
) -> None:
    """`target` becomes the folder in which a job ran among `files`, if it ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    async with scratch_folder(target.parent) as scratch:
        for name, content in files.items():
            (scratch.project / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch.project / name).write_bytes(content)
        job = job_in(scratch)
        named = [Path(part) for value in settings.values() for part in value.split() if part.startswith("/")]
        reads = [*job.reads, *named, *map(Path.resolve, named)]
        job = replace(job, network=True, env={**job.env, **settings}, reads=reads)
        outcome = await run(job)
        if not outcome.ok:
            lines = relative(outcome.stdout + outcome.stderr, scratch.project).split("\n")
            said = shorten("\n".join(line for line in lines if not NOISE.fullmatch(line)), 600)
            raise BrokenEnvironment(
                f"The packages could not be fetched. {why_it_ended(job, outcome)}\n{said}"
            )
        if not target.exists():  # Another manager may have been quicker.
            scratch.project.rename(target)
