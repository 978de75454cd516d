"""The last steps. DeployMaster adds how to run a new project and, where they fit, a Dockerfile and a CI workflow."""

import json
import re
from pathlib import Path, PurePosixPath

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel

from services.manager.builds.crew import DEPLOYER
from services.manager.builds.evidence.version import outcome
from services.manager.builds.job import Job
from services.manager.builds.phases.planning import ask_for
from services.manager.builds.repository.outline import outline
from services.manager.builds.repository.tree import Tree
from shared.datafiles import read_toml
from shared.moderation.secrets import mask
from shared.personas import MANAGER

# Names that go into a command as they are.
_PLAIN_PATH = re.compile(r"\w[\w./-]*")


class Packaging(BaseModel):
    about: str
    usage: str
    dockerfile: bool
    ci: bool


async def package(job: Job) -> Tree:
    """A file that the project already has is left alone."""
    work, tree = job.work, job.best.tree
    sources, entry = work.sources(tree), work.toolchain.entry_point(tree)
    if not entry or "README.md" in tree or not all(map(_PLAIN_PATH.fullmatch, sources)):
        return tree
    code, task = tree.text(entry) or "", job.prompts.task("package")
    shown, tokens = {entry: outline(entry, code)}, await job.context(DEPLOYER) // 8
    prompt = await job.prompt(DEPLOYER, job.prompts.system.package, task, files=shown, max_tokens=tokens)
    choice = await ask_for(Packaging, job, DEPLOYER, "Say how to run the project.", prompt)

    templates = read_toml(Path(__file__).with_name("packaging.toml"))
    jinja = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    jinja.filters["tojson"] = json.dumps
    packages = re.findall(r"(?m)^package ([\w.]+);", code)
    values = choice.model_dump() | {
        "project": work.order.project,
        "language": work.toolchain.language,
        "entry": entry,
        "sources": sources,
        "main_class": ".".join([*packages, PurePosixPath(entry).stem]),
    }
    for name, template in templates[work.toolchain.language].items():
        values[name] = jinja.from_string(template).render(values)
    values["test"] = values["test"] if any(map(work.toolchain.is_test, tree.names)) else ""
    fits = {"Dockerfile": choice.dockerfile, ".github/workflows/test.yml": choice.ci and values["test"]}
    files = {
        path: jinja.from_string(template).render(values)
        for path, template in templates["files"].items()
        if fits.get(path, True) and path not in tree
    }
    return tree.with_texts(files)


async def report(job: Job) -> None:
    """The Overseer's words decide nothing, so they are asked for only by a `report` prompt of the user's own."""
    result = outcome(job.best)
    checks = " ".join(check.summary for check in job.best.checks.values())
    task = job.prompts.task("report", status=result.status, summary=result.summary)
    prompt = await job.prompt(MANAGER, job.prompts.system.report, checks, task)
    completion = await job.crew.ask(MANAGER, job.key("report", job.best.tree), "Report the result.", prompt)
    job.journal.state.build.report = mask(completion.text.strip())
