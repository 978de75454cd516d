"""CodeQualifier writes tests, once. After that only the program may change, so no test is ever weakened."""

from services.manager.builds.briefing import fenced_diff
from services.manager.builds.edits.replies import whole_tests
from services.manager.builds.environment.results import Controls
from services.manager.builds.environment.web.steps import GUIDE
from services.manager.builds.evidence.version import Version, outcome
from services.manager.builds.job import Job
from services.manager.builds.phases.page_tests import PageForm
from services.manager.builds.repository.outline import definitions, outline
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.repair import Repair
from services.manager.builds.strategies.writing import Writing, write
from shared.builds import PhaseName

MOST_SUBJECTS = 8
SHORT_FILE = 4000


class TeamTests:
    name: PhaseName = "test"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._start = job.best
        self._repair = Repair(job)
        self._has_begun = False

    def rounds(self) -> int:
        return 3

    def is_done(self, versions: list[Version]) -> bool:
        if not versions:
            return self._has_begun
        best = self._job.best
        return self._repair.is_stalled or not best.fails("team_tests") or outcome(best).status == "verified"

    def choose(self, versions: list[Version]) -> Version:
        best = max(versions, key=lambda version: version.score)
        if best is versions[0]:
            best.checks = self._start.checks | best.checks  # The same code keeps its review and agreement.
        return best.succeeding(self._start)

    async def propose(self, versions: list[Version]) -> Tree | None:
        job, best = self._job, self._job.best
        if self._has_begun:
            return await self._repair.propose(best, [best.checks["team_tests"]], best.failing_team_tests)
        self._has_begun, tree = True, best.tree
        for source in self._subjects(tree):
            async with job.helping(f"tests of {source}"):
                tree = await write(job, await self._writing(tree, source), tree) or tree
            if not job.work.is_new and tree is not best.tree and not job.work.order.phase:
                break  # One file can test a whole change.
        return tree if job.work.new_tests(tree) else None

    def _subjects(self, tree: Tree) -> list[str]:
        """Every module but the entry point, unless that is all there is; in a change, those that changed."""
        work = self._job.work
        entry = None if work.order.repo else work.toolchain.entry_point(tree)
        sources = [path for path in work.sources(tree) if work.order.phase or path in tree.changes]
        sources = [path for path in sources if path in work.named_files and work.order.phase] or sources
        modules = (
            path for path in sources[:100] if path != entry and definitions(path, tree.text(path) or "")
        )
        subjects = [] if work.toolchain.is_page else list(modules)[:MOST_SUBJECTS]
        return subjects or ([entry] if entry else sources[:1])

    async def _writing(self, tree: Tree, source: str) -> Writing:
        job, work, toolchain = self._job, self._job.work, self._job.work.toolchain
        path, code, agent = (
            toolchain.test_path(source, tree),
            tree.text(source) or "",
            job.crew.agent_for("test"),
        )
        shown, diff = {source: code}, ""
        if (
            work.stub
        ):  # Where the request says it all, tests that cannot see the code cannot copy its mistakes.
            shown = {source: outline(source, code)}
        elif work.is_new:
            shown |= {other: tree.text(other) or "" for other in work.sources(tree)}
        elif tree.changes:
            shown = shown if len(code) < SHORT_FILE else {}
            diff = await fenced_diff("The change", tree, await job.context(agent) // 4)
        values = {"path": path, "source": source, "checks": job.acceptance, "is_change": bool(diff)}
        task = job.prompts.task("test", toolchain=toolchain, steps=GUIDE, **values)
        step = Writing(agent, job.prompts.system.test, [diff, task], "Write the tests.", path, shown)
        step.opening = toolchain.test_opening(source, tree)
        step.vet = lambda draft: job.examiner.why_useless(draft, path)
        step.tidy = lambda reply: whole_tests(reply, path)
        page = "\n".join(tree.text(other) or "" for other in work.sources(tree)) if job.best.controls else ""
        form = PageForm(job.best.controls or Controls(), work.request, page)
        if form.inputs or form.clicks:
            step.parts = [diff, job.prompts.task("test_page", form=form)]
            step.schema, step.tidy = form.schema, form.as_steps
            # A request for a change does not say what the page does.
            step.shown = {} if work.is_new else shown
        return step
