"""Comparing independent attempts that pass the examples: wrong ones are seldom wrong in the same way."""

from dataclasses import replace

from services.manager.builds.evidence.version import Version
from shared.builds import Check

# A few of the further inputs may be ones that the request rules out, on which right programs differ.
AGREEING_SHARE = 0.9
FEWEST_ANSWERS = 4


def most_backed(attempts: list[Version]) -> Version:
    """The attempt that most others agree with, and a check that says so unless it stands alone."""
    groups = [[other for other in attempts if other is one or _agree(one, other)] for one in attempts]
    chosen, group = max(
        zip(attempts, groups, strict=True), key=lambda pair: (len(pair[1]), _answered(pair[0]))
    )
    if len(attempts) == 1 or _answered(chosen) < FEWEST_ANSWERS:
        return chosen
    # An answer that never changes is the easiest one to share by accident.
    is_constant = len(set(chosen.answers) - {None}) == 1 and chosen.different_results == 1
    ok = len(group) > len(attempts) / 2 and not is_constant
    summary = f"{len(group)} of {len(attempts)} attempts agree on {len(chosen.answers)} further inputs"
    summary += ", but give one answer to all." if is_constant else "."
    check = Check(kind="agreement", ok=ok, summary=summary, found=len(attempts), passed=len(group))
    return replace(chosen, checks={**chosen.checks, "agreement": check})


def _answered(version: Version) -> int:
    return sum(answer is not None for answer in version.answers)


def _agree(one: Version, other: Version) -> bool:
    pairs = [pair for pair in zip(one.answers, other.answers, strict=False) if pair != (None, None)]
    return len(pairs) >= FEWEST_ANSWERS and sum(a == b for a, b in pairs) >= AGREEING_SHARE * len(pairs)
