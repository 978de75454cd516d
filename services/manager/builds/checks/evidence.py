"""What the checks of a version add up to."""

from dataclasses import dataclass, field

from services.manager.builds.toolchains.toolchain import Controls, Files
from shared.builds import Basis, Check, CheckKind, Status

# Any program may pass one or two examples by luck; few pass this many with different results.
TELLING_RESULTS = 3
ENOUGH_TEAM_TESTS = 2
# Strongest first. The team's tests are not among them, since they are as likely to be wrong as the code.
TRUSTED: tuple[CheckKind, ...] = ("code", "compile", "user_tests", "examples", "start")


@dataclass
class Version:
    files: Files
    checks: dict[CheckKind, Check] = field(default_factory=dict)
    # Tests that passed before a change guard against damage, but say nothing of the change.
    user_tests_are_new: bool = False
    team_tests_are_new: bool = False
    different_results: int = 0
    # What it returns for the further inputs, or None where it fails.
    answers: list[str | None] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    screenshot: bytes | None = None
    # Set for a page alone.
    controls: Controls | None = None

    def add(self, check: Check) -> None:
        self.checks[check.kind] = check

    def succeeding(self, earlier: Version) -> Version:
        """Take over the doubts about an earlier version, since nothing has answered them."""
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
        return self.passes("user_tests") and self.user_tests_are_new

    @property
    def faults(self) -> list[Check]:
        return [] if self.satisfies_user else [self.checks[kind] for kind in TRUSTED if self.fails(kind)]

    @property
    def score(self) -> tuple[int, ...]:
        """Orders versions so that weaker evidence never makes up for stronger."""
        return (
            not self.faults,
            self.passes("code"),
            self.passes("compile"),
            self.count("user_tests"),
            self.count("examples"),
            not self.fails("start"),
            self.count("team_tests"),
        )


@dataclass(frozen=True)
class Outcome:
    status: Status
    rests_on: Basis
    summary: str


def outcome(version: Version) -> Outcome:
    if version.satisfies_user:
        return Outcome("verified", "user_tests", "Your tests pass.")
    if faults := version.faults:
        basis: Basis = faults[0].kind if faults[0].kind in ("user_tests", "examples") else "nothing"
        return Outcome("failed", basis, " ".join(fault.summary for fault in faults))
    examples = version.passes("examples")
    if examples and version.passes("agreement"):
        return Outcome("verified", "examples", "The request's examples pass, and independent attempts agree.")
    if version.fails("agreement"):
        return Outcome("unverified", "examples", f"The examples pass. {version.checks['agreement'].summary}")
    if examples and version.different_results >= TELLING_RESULTS:
        return Outcome("verified", "examples", "The request's examples pass, and are too varied for luck.")
    basis = "examples" if examples else "starts" if version.passes("start") else "nothing"
    if version.fails("team_tests"):
        return Outcome("unverified", basis, "Some of the team's tests fail, and either side may be wrong.")
    if version.team_tests_are_new and version.count("team_tests") >= ENOUGH_TEAM_TESTS:
        basis = "examples" if examples else "team_tests"
        if version.fails("review"):
            return Outcome(
                "unverified", basis, "The team's tests pass, but the reviewer still wants changes."
            )
        return Outcome("verified", basis, "The team's tests pass, and fail when the program is emptied.")
    known = {"examples": "Its few examples pass", "starts": "It starts"}.get(basis, "It compiles")
    advice = "Give a .steps file with --test." if version.controls else "Give examples, or --test."
    return Outcome("unverified", basis, f"{known}, which is too little to trust. {advice}")
