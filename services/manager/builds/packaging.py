"""DeployMaster adds how to run the project and, where they fit, a Dockerfile and a CI workflow."""

import json
import re
from pathlib import Path, PurePosixPath

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel

from services.manager.builds.briefing import outline
from services.manager.builds.crew import DEPLOYER
from services.manager.builds.job import Job
from services.manager.builds.planning import ask_for
from services.manager.builds.workspace import is_plain_path
from shared.datafiles import read_toml

PACKAGE_TOKENS = 250


class Packaging(BaseModel):
    about: str
    usage: str
    dockerfile: bool
    ci: bool


async def package(job: Job) -> dict[str, str]:
    """The files to add. One that the project already has is left alone."""
    work, files = job.work, job.best.files
    sources, entry = work.sources(files), work.toolchain.entry_point(files)
    if not entry or "README.md" in files or not all(map(is_plain_path, sources)):
        return {}
    shown = {entry: outline(sources[entry])}
    task = job.prompts.task("package")
    prompt = await job.prompt(DEPLOYER, job.prompts.system.package, task, PACKAGE_TOKENS, files=shown)
    choice = await ask_for(Packaging, job, DEPLOYER, "Say how to run the project.", prompt)

    templates = read_toml(Path(__file__).with_name("packaging.toml"))
    jinja = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    jinja.filters["tojson"] = json.dumps
    packages = re.findall(r"(?m)^package ([\w.]+);", sources[entry])
    values = choice.model_dump() | {
        "project": work.order.project,
        "language": work.toolchain.name,
        "entry": entry,
        "sources": list(sources),
        "main_class": ".".join([*packages, PurePosixPath(entry).stem]),
    }
    for name, template in templates[work.toolchain.name].items():
        values[name] = jinja.from_string(template).render(values)
    values["test"] = values["test"] if any(map(work.toolchain.is_test, files)) else ""
    fits = {"Dockerfile": choice.dockerfile, ".github/workflows/test.yml": choice.ci and values["test"]}
    return {
        path: jinja.from_string(template).render(values)
        for path, template in templates["files"].items()
        if fits.get(path, True) and path not in files
    }
