"""Writing the program, until nothing trustworthy fails."""

from services.manager.builds import replies
from services.manager.builds.assignment import ENTRY_POINTS
from services.manager.builds.checks.agreement import most_backed
from services.manager.builds.checks.evidence import Version
from services.manager.builds.checks.pages import is_mentioned
from services.manager.builds.job import MOST_FILES, Job
from services.manager.builds.phases.phase import repair
from services.manager.builds.toolchains.markup import Markup
from services.manager.builds.toolchains.toolchain import Files
from services.manager.builds.workspace import is_plain_path
from services.manager.builds.writing import FILE_TOKENS, FUNCTION_TOKENS, Writing, write
from shared.builds import PhaseName

FUNCTION_ROUNDS = 12
PROGRAM_ROUNDS = 6
# Repairs that may bring no gain before a fresh attempt takes over.
PATIENCE = 2
SHORT_CODE = 2500
MOST_REPEATS = 3
MOST_CANDIDATES = 5
STYLE_TOKENS = 400


class Generate:
    name: PhaseName = "generate"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._rounds = 0
        self._empty_rounds = 0
        # Where among the versions the latest fresh attempt is.
        self._fresh = 0

    def rounds(self) -> int:
        return FUNCTION_ROUNDS if self._job.work.is_function else PROGRAM_ROUNDS

    def is_done(self, versions: list[Version]) -> bool:
        sound = [version for version in versions if not version.faults]
        allowances = self._job.journal.state.allowances
        if max(self._empty_rounds, 0 if sound else _repeats(versions)) >= MOST_REPEATS * allowances:
            return True
        if sound and any(sound[-1].answers):
            return self.choose(versions).passes("agreement") or len(sound) >= MOST_CANDIDATES
        return bool(sound)

    def choose(self, versions: list[Version]) -> Version:
        sound = [version for version in versions if not version.faults]
        return most_backed(sound) if sound else max(versions, key=lambda version: version.score)

    async def propose(self, versions: list[Version]) -> Files | None:
        self._rounds += 1
        if self._is_worth_repairing(versions):
            best = max(reversed(versions[self._fresh :]), key=lambda version: version.score)
            files = await repair(self._job, best, best.faults, lively=len(versions) > self._fresh + 1)
        else:
            self._fresh = len(versions)
            files = await self._attempt()
        self._empty_rounds = 0 if files else self._empty_rounds + 1
        return files

    def _is_worth_repairing(self, versions: list[Version]) -> bool:
        line = versions[self._fresh :]
        if not line or self._empty_rounds or _repeats(versions) or not all(one.faults for one in versions):
            return False
        if line[-1].fails("code"):
            return False
        length = sum(map(len, self._job.work.sources(line[-1].files).values()))
        if self._job.work.is_function and length < SHORT_CODE:
            # Fresh samples cost less than repairs, and are independent evidence. One repair gets a turn.
            return self._rounds == PATIENCE + 1
        scores = [version.score for version in line]
        return len(line) - 1 - scores.index(max(scores)) < PATIENCE

    async def _attempt(self) -> Files | None:
        """File by file, each with the earlier ones in view."""
        job, work = self._job, self._job.work
        files: Files = work.base
        delivered: set[str] = set()
        paths: list[str | None] = [file.path for file in job.plan.files]
        paths = paths or [None]
        for path in paths:
            if path in delivered or (path and self._is_needless(path, files)):
                continue
            if written := await write(job, self._writing(files, path), files):
                delivered |= {name for name in written if written[name] != files.get(name)}
                files = written
                paths += [name for name in self._loaded_but_missing(files) if name not in paths]
        return files if delivered or (files is not work.base and work.sources(files)) else None

    def _is_needless(self, path: str, files: Files) -> bool:
        """A page may well hold the script and the style for which the plan had files."""
        work = self._job.work
        if work.toolchain.name != "web" or path in work.named_files or path in work.base:
            return False
        sources = work.sources(files)
        has_own = ("<script>" if path.endswith("js") else "<style>") in "".join(sources.values())
        return has_own and not is_mentioned(path, sources)

    def _loaded_but_missing(self, files: Files) -> list[str]:
        """A page may load scripts and styles that no plan foresaw."""
        work = self._job.work
        pages = [Markup(path, code) for path, code in work.sources(files).items() if path.endswith(".html")]
        loaded = (name for page in pages for name in page.local if name not in files)
        wanted = [name for name in loaded if is_plain_path(name) and name.endswith((".js", ".css"))]
        return sorted(dict.fromkeys(wanted), key=lambda name: name.endswith(".css"))[:MOST_FILES]

    def _writing(self, files: Files, path: str | None) -> Writing:
        job, work = self._job, self._job.work
        plan = job.plan.files if len(job.plan.files) > 1 else []
        exists = path in work.base
        task = job.prompts.task(
            "write" if path else "change",
            entry=ENTRY_POINTS[work.toolchain.name],
            path=path,
            plan=plan,
            exists=exists,
            is_plain=work.is_plain,
            language=work.toolchain.name,
        )
        is_new_style = bool(path and path.endswith(".css") and not exists and work.sources(files))
        tokens = STYLE_TOKENS if is_new_style and work.is_plain else FILE_TOKENS
        return Writing(
            agent=job.crew.agent_for("generate"),
            system=job.prompts.system.generate,
            task="" if work.stub else task,
            message="Write the code.",
            shown=work.sources(files) | work.user_test_texts,
            path=path,
            lively=self._rounds > 1,
            # The next round is a better second try than a longer conversation is.
            tries=1 if work.stub else 2,
            max_tokens=FUNCTION_TOKENS * (1 + self._empty_rounds) if work.stub else tokens,
            stub=work.stub,
            opening=self._head() if path == ENTRY_POINTS["web"] and not exists else "",
            tidy=replies.whole_rules if is_new_style else None,
        )

    def _head(self) -> str:
        """Takes the model straight to the body, where the style has its own file or can be done without."""
        styles = [file.path for file in self._job.plan.files if file.path.endswith(".css")]
        if not styles and (self._rounds == 1 or not self._job.work.is_plain):
            return ""
        return self._job.prompts.task("head", title=self._job.work.order.project, styles=styles)


def _repeats(versions: list[Version]) -> int:
    """How many of the latest versions, in a row, were nothing new. A small model's repair often only indents."""
    seen = [(one.score, {path: code.split() for path, code in one.files.items()}) for one in versions]
    return next((n for n in range(len(seen)) if seen[-1 - n] not in seen[: -1 - n]), 0)
