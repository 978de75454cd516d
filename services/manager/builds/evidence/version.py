"""What the checks of a version add up to."""

from dataclasses import dataclass, field

from services.manager.builds.environment.results import Case, Controls
from services.manager.builds.repository.tree import Tree
from shared.builds import Basis, Check, CheckKind, Status

# Any program may pass one or two examples by luck; few pass this many with different results.
TELLING_RESULTS = 3
# Strongest first. The team's tests are not among them, since they are as likely to be wrong as the code.
TRUSTED: tuple[CheckKind, ...] = ("code", "compile", "user_tests", "examples", "start")


@dataclass
class Version:
    """A check that passed before the change only guards. Evidence is what failed before it and passes now."""

    tree: Tree
    checks: dict[CheckKind, Check] = field(default_factory=dict)
    # The tests that the team should be at work on, and the files that were asked for and not written.
    failing: list[Case] = field(default_factory=list)
    failing_team_tests: list[Case] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # Counts of the repository's own tests: those that this request is about and pass now, and those that it broke.
    fixed: int = 0
    broken: int = 0
    # Whether the user, and not a match of words, said that those tests are the request.
    tests_were_asked_for: bool = False
    by_exit_code: bool = False
    examples_are_new: bool = False
    examples_are_telling: bool = False
    team_tests_prove: bool = False
    # What forbids `verified`, though nothing fails.
    doubts: list[str] = field(default_factory=list)
    different_results: int = 0
    # What it returns for the further inputs, or None where it fails.
    answers: list[str | None] = field(default_factory=list)
    screenshot: bytes | None = None
    # Set for a page alone.
    controls: Controls | None = None

    def add(self, check: Check) -> None:
        self.checks[check.kind] = check

    def succeeding(self, earlier: Version) -> Version:
        """Take over the objections to an earlier version, since nothing has answered them."""
        for kind in ("review", "agreement"):
            if kind not in self.checks and earlier.fails(kind):
                self.add(earlier.checks[kind])
        if "agreement" not in self.checks and earlier.passes("agreement") and self.answers == earlier.answers:
            self.add(earlier.checks["agreement"])
        return self

    def passes(self, kind: CheckKind) -> bool:
        return kind in self.checks and self.checks[kind].ok

    def fails(self, kind: CheckKind) -> bool:
        return kind in self.checks and not self.checks[kind].ok

    def count(self, kind: CheckKind) -> int:
        return self.checks[kind].passed if kind in self.checks else 0

    @property
    def satisfies_user(self) -> bool:
        return self.passes("user_tests") and self.fixed > 0

    @property
    def faults(self) -> list[Check]:
        kinds = [kind for kind in TRUSTED if kind != "start" or not self.satisfies_user]
        return [self.checks[kind] for kind in kinds if self.fails(kind)]

    @property
    def progress(self) -> tuple[int, ...]:
        """How well it runs. Weaker evidence never makes up for stronger."""
        return (
            not self.fails("compile"),
            -self.broken,
            self.fixed,
            self.count("examples"),
            not self.fails("start"),
        )

    @property
    def score(self) -> tuple[int, ...]:
        is_written = self.passes("code") or bool(self.tree.changes and self.missing)
        return (not self.faults, is_written, -len(self.missing), *self.progress, self.count("team_tests"))


@dataclass(frozen=True)
class Outcome:
    status: Status
    rests_on: Basis
    summary: str


def outcome(version: Version) -> Outcome:
    faults = version.faults
    if version.satisfies_user and [fault.kind for fault in faults] == ["examples"]:
        return Outcome(
            "unverified",
            "user_tests",
            f"Your tests pass, but the request says otherwise. {faults[0].summary}",
        )
    if faults:
        basis: Basis = faults[0].kind if faults[0].kind in ("user_tests", "examples") else "nothing"
        return Outcome("failed", basis, " ".join(fault.summary for fault in faults))
    found = _evidence(version)
    return Outcome("unverified", found.rests_on, " ".join(version.doubts)) if version.doubts else found


def _evidence(version: Version) -> Outcome:
    if version.satisfies_user and (version.tests_were_asked_for or not version.fails("review")):
        by_exit_code = "Your check failed before and passes now. Only its exit code was judged."
        return Outcome("verified", "user_tests", by_exit_code if version.by_exit_code else "Your tests pass.")
    if version.satisfies_user:
        return Outcome(
            "unverified", "user_tests", "Tests that failed pass now, but the reviewer wants changes."
        )
    examples = version.passes("examples") and version.examples_are_new
    if examples and version.passes("agreement"):
        return Outcome("verified", "examples", "The request's examples pass, and independent attempts agree.")
    if version.fails("agreement"):
        return Outcome("unverified", "examples", f"The examples pass. {version.checks['agreement'].summary}")
    if examples and version.examples_are_telling and not version.fails("team_tests"):
        return Outcome(
            "verified", "examples", "The request's examples failed before the change, and pass now."
        )
    if examples and version.different_results >= TELLING_RESULTS:
        return Outcome("verified", "examples", "The request's examples pass, and are too varied for luck.")
    basis: Basis = "examples" if examples else "starts" if version.passes("start") else "nothing"
    if version.fails("team_tests"):
        return Outcome("unverified", basis, "Some of the team's tests fail, and either side may be wrong.")
    if version.team_tests_prove:
        basis = "examples" if examples else "team_tests"
        if version.fails("review"):
            return Outcome(
                "unverified", basis, "The team's tests pass, but the reviewer still wants changes."
            )
        return Outcome("verified", basis, "The team's tests pass, and fail without its work.")
    known = {"examples": "Its few examples pass", "starts": "It starts"}.get(basis, "It compiles")
    if version.count("user_tests") and not examples:
        known = "No test fails without the change"
    return Outcome(
        "unverified", basis, f"{known}, which is too little to trust. It needs a test of what it does."
    )
