"""Writing a program from nothing, file by file, until nothing trustworthy fails."""

from contextlib import aclosing, suppress

from services.manager.builds import edits
from services.manager.builds.edits.paths import resolve
from services.manager.builds.edits.replies import whole_rules
from services.manager.builds.environment.web.markup import Markup
from services.manager.builds.evidence.agreement import most_backed
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.phases.planning import PlannedFile
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.repair import Repair
from services.manager.builds.strategies.writing import Writing, candidates, write
from shared.builds import PhaseName
from shared.models.chat import estimate_tokens

FUNCTION_ROUNDS = 8
PROGRAM_ROUNDS = 6
# Repairs that may bring no gain before a fresh attempt takes over.
PATIENCE = 2
MOST_REPEATS = 3
MOST_CANDIDATES = 4
FUNCTIONS_AT_ONCE = 3
FUNCTION_TOKENS = 400


class NewProject:
    name: PhaseName = "generate"

    def __init__(self, job: Job, plan: list[PlannedFile]) -> None:
        self._job = job
        self._plan = plan
        self._is_function = job.examiner.trials.is_function
        self._repair = Repair(job)
        self._rounds = self._empty_rounds = 0
        # Where among the versions the latest fresh attempt is.
        self._fresh = 0
        self._waiting: list[Tree] = []

    def rounds(self) -> int:
        return FUNCTION_ROUNDS if self._is_function else PROGRAM_ROUNDS

    def is_done(self, versions: list[Version]) -> bool:
        sound = [version for version in versions if not version.faults]
        if (
            max(self._empty_rounds, 0 if sound else _repeats(versions))
            >= MOST_REPEATS * self._job.journal.state.allowances
        ):
            return True
        if sound and any(sound[-1].answers):
            return self.choose(versions).passes("agreement") or len(sound) >= MOST_CANDIDATES
        return bool(sound)

    def choose(self, versions: list[Version]) -> Version:
        sound = [version for version in versions if not version.faults]
        return most_backed(sound) if sound else max(versions, key=lambda version: version.score)

    async def propose(self, versions: list[Version]) -> Tree | None:
        job = self._job
        self._rounds += 1
        line = versions[self._fresh :]
        steers = job.steers.get(job.crew.agent_for("generate")) and not self._repair.is_stalled
        if (steers and job.best.faults) or self._is_worth_repairing(versions):
            best = max(reversed(line), key=lambda version: version.score, default=job.best)
            tree = await self._repair.propose(best, best.faults, best.failing)
        else:
            self._fresh, self._repair = len(versions), Repair(job)
            tree = await (self._function() if self._is_function else self._program())
        self._empty_rounds = 0 if tree else self._empty_rounds + 1
        return tree

    def _is_worth_repairing(self, versions: list[Version]) -> bool:
        line = versions[self._fresh :]
        if not line or self._waiting or self._empty_rounds or _repeats(versions):
            return False
        if not all(one.faults for one in versions):
            return False
        if self._is_function:
            # Fresh samples cost less than repairs, and are independent evidence. One repair gets a turn.
            return self._rounds == FUNCTIONS_AT_ONCE + 2
        scores = [version.score for version in line]
        return len(line) - 1 - scores.index(max(scores)) < PATIENCE

    async def _function(self) -> Tree | None:
        if not self._waiting:
            base = self._job.work.base
            step = await self._writing(base, self._plan[0].path)
            # An attempt that passes needs only one other to agree with it.
            wanted = FUNCTIONS_AT_ONCE if self._job.best.faults else 1
            async with aclosing(candidates(self._job, step, base, wanted)) as batches:
                self._waiting = await anext(batches, [])
        return self._waiting.pop(0) if self._waiting else None

    async def _program(self) -> Tree | None:
        """Each file is written with the earlier ones in view."""
        tree, paths = self._job.work.base, [file.path for file in self._plan]
        for path in paths:
            if path not in tree.changes and not (self._is_needless(path, tree) or self._job.unanswered):
                tree = await write(self._job, await self._writing(tree, path), tree) or tree
                paths += [name for name in self._loaded(tree) if name not in paths and name not in tree]
        return tree if tree.changes else None

    def _is_needless(self, path: str, tree: Tree) -> bool:
        """A page may well hold the script and the style for which the plan had files."""
        work = self._job.work
        is_beside_a_page = work.toolchain.is_page and tree.changes and not path.endswith(".html")
        return bool(is_beside_a_page and path not in (*work.wanted_files, *self._loaded(tree)))

    def _loaded(self, tree: Tree) -> list[str]:
        """A page may load scripts and styles that no plan foresaw."""
        found = []
        for page in (Markup(path, tree.text(path) or "") for path in tree.changes if path.endswith(".html")):
            for name in filter(self._job.work.toolchain.is_source, page.local[:20]):
                with suppress(edits.Refused):
                    found.append(resolve(name, tree))
        return sorted(dict.fromkeys(found), key=lambda name: name.endswith(".css"))

    async def _writing(self, tree: Tree, path: str) -> Writing:
        job, work, agent = self._job, self._job.work, self._job.crew.agent_for("generate")
        plan = self._plan if len(self._plan) > 1 else []
        task = job.prompts.task(
            "write", toolchain=work.toolchain, path=path, plan=plan, is_plain=work.is_plain
        )
        shown = {name: tree.text(name) or "" for name in (*work.sources(tree), *work.given_tests)}
        step = Writing(
            agent, job.prompts.system.generate, ["" if work.stub else task], "Write the code.", path, shown
        )
        step.is_sampled, step.stub, context = self._rounds > 1, work.stub, await job.context(agent)
        if work.stub:
            # The next round is a better second try than a longer conversation is.
            usual = max(FUNCTION_TOKENS, context // 32) + estimate_tokens(work.stub.with_docstring) * (
                job.continues.get(agent) is False
            )
            step.tries, step.max_tokens = 1, usual * 2**self._empty_rounds
        elif path.endswith(".css"):
            step.tidy, step.max_tokens = whole_rules, context // 16 if work.is_plain else None
        elif work.toolchain.is_page and path == work.toolchain.entry:
            # This takes the model straight to the body, where the style has its own file or can be done without.
            styles = [file.path for file in self._plan if file.path.endswith(".css")]
            if styles or (self._rounds > 1 and work.is_plain):
                step.opening = job.prompts.task("head", title=work.order.project, styles=styles)
        return step


def _repeats(versions: list[Version]) -> int:
    """How many of the latest versions, in a row, were nothing new. A small model's repair often only indents."""
    seen = [
        (one.score, {path: (code or b"").split() for path, code in one.tree.changes.items()})
        for one in versions
    ]
    return next((n for n in range(len(seen)) if seen[-1 - n] not in seen[: -1 - n]), 0)
