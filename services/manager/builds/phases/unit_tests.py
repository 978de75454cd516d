"""CodeQualifier writes tests, once. After that only the program may change, so no test is ever weakened."""

import re
from pathlib import PurePosixPath

from services.manager.builds import replies
from services.manager.builds.assignment import texts
from services.manager.builds.briefing import outline
from services.manager.builds.checks.evidence import Version, outcome
from services.manager.builds.job import Job
from services.manager.builds.phases.page_tests import PageForm
from services.manager.builds.phases.phase import repair
from services.manager.builds.toolchains.steps import GUIDE
from services.manager.builds.toolchains.toolchain import Controls, Files
from services.manager.builds.writing import Writing, write
from shared.builds import PhaseName

TEST_TOKENS = 600
FUNCTION_TEST_TOKENS = 300
_JUNIT = (
    "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\nimport java.util.*;"
)


class UnitTests:
    name: PhaseName = "test"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._start = job.best
        self._has_begun = self._is_stuck = False

    def rounds(self) -> int:
        return 3

    def is_done(self, versions: list[Version]) -> bool:
        if not versions:
            return self._has_begun
        best = self.choose(versions)
        return self._is_stuck or not best.fails("team_tests") or outcome(best).status == "verified"

    def choose(self, versions: list[Version]) -> Version:
        best = max(versions, key=lambda version: version.score)
        if self._job.work.sources(best.files) == self._job.work.sources(self._start.files):
            best.checks = self._start.checks | best.checks  # The same code keeps its review and agreement.
        return best.succeeding(self._start)

    async def propose(self, versions: list[Version]) -> Files | None:
        job, files = self._job, self._job.best.files
        if self._has_begun:
            fixed = await repair(job, job.best, [job.best.checks["team_tests"]], lively=len(versions) > 1)
            self._is_stuck = fixed is None or fixed == files
            return None if self._is_stuck else fixed
        self._has_begun = True
        for source in self._subjects(files):
            if await self._fails_already(files, source):
                continue
            async with job.helping(f"tests of {source}"):
                files = await write(job, self._writing(files, source), files) or files
        return files if job.work.team_tests(files) else None

    async def _fails_already(self, files: Files, source: str) -> bool:
        """A rerun must not replace a failing test with one that the same code passes."""
        work = self._job.work
        path = work.toolchain.test_path(source)
        if not (work.order.phase and path in files):
            return False
        return bool((await work.toolchain.test(files, only=[path])).failed)

    def _subjects(self, files: Files) -> list[str]:
        """Every module but the entry point, unless that is all there is; in a change, those that changed."""
        work = self._job.work
        sources, entry = work.sources(files), work.toolchain.entry_point(files)
        modules = [path for path, code in sources.items() if path != entry and outline(code)]
        if work.toolchain.name == "web":
            modules = []
        changed = [path for path in modules if work.order.phase or files[path] != work.base.get(path)]
        subjects = changed or ([entry] if entry and sources != work.sources(work.base) else [])
        subjects = subjects or ([entry] if entry and work.order.phase else [])
        return [path for path in subjects if work.toolchain.test_path(path) not in work.user_tests]

    def _writing(self, files: Files, source: str) -> Writing:
        job, work = self._job, self._job.work
        path, sources = work.toolchain.test_path(source), work.sources(files)
        language = work.toolchain.name
        earlier = {name: code for name, code in texts(files).items() if name == path}
        # Where the request says it all, tests that cannot see the code cannot copy its mistakes.
        shown = {source: outline(sources[source])} if work.stub else {source: sources[source]} | sources
        step = Writing(
            agent=job.crew.agent_for("test"),
            system=job.prompts.system.test,
            task=job.prompts.task(
                "test", path=path, source=source, language=language, checks=job.plan.checks, steps=GUIDE
            ),
            message="Write the tests.",
            shown=shown | earlier,
            path=path,
            max_tokens=FUNCTION_TEST_TOKENS if work.stub else TEST_TOKENS,
            opening="" if earlier else _imports(source, sources[source]),
            vet_test=lambda draft: job.examiner.why_useless(draft, path),
            tidy=lambda reply: replies.whole_tests(reply, path),
        )
        code, tests = "\n".join(sources.values()), earlier.get(path, "").strip()
        form = PageForm(job.best.controls or Controls(), work.request, code, tests)
        if form.inputs or form.clicks:
            step.task = job.prompts.task("test_page", form=form)
            step.schema, step.tidy = form.schema, form.as_steps
            # A request for a change does not say what the page does.
            step.shown = shown if work.sources(work.base) else {}
        return step


def _imports(source: str, code: str) -> str:
    """Small models get these wrong more often than the tests themselves."""
    if source.endswith(".java"):
        return "".join(re.findall(r"(?m)^package .*;\n", code)) + _JUNIT
    names = re.findall(r"(?m)^(?:def|class) ([A-Za-z]\w*)", code) if source.endswith(".py") else []
    module = ".".join(PurePosixPath(source.removeprefix("src/")).with_suffix("").parts)
    return f"import pytest\n\nfrom {module} import {', '.join(names)}" if names else ""
