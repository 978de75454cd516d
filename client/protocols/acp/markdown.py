"""An editor shows Markdown, in which text from a model or a repository must stay text."""

import re

from shared.builds import Build, Check
from shared.reviews import Review
from shared.text import one_line, printable

_ACTIVE = re.compile(r"[\\`*\[<&~]|(?<!\w)_|^[#>]")


def escaped(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", one_line(text))


def code(text: str) -> str:
    return f"`{one_line(text).replace('`', "'")}`"


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{printable(text).strip('\n')}\n{fence}"


def checks_of(checks: list[Check]) -> str:
    told = (
        escaped(check.summary) + (f"\n\n{fenced(check.output)}" if check.output and not check.ok else "")
        for check in checks
    )
    return "\n\n".join(told)


def report_of(build: Build) -> str:
    parts = [
        f"**{build.status.capitalize()}.** {escaped(build.summary)}",
        escaped(build.error or ""),
        checks_of(build.checks),
    ]
    if build.places:
        parts.append(f"Likely places: {', '.join(map(code, build.places))}")
    if build.is_resumable:
        parts.append(f"To go on: `homecrew builds resume {build.id[:8]}`")
    return "\n\n".join(filter(None, parts))


def findings_of(review: Review) -> str:
    parts = [f"**{escaped(review.summary)}**", *(escaped(check.summary) for check in review.checks)]
    for finding in review.findings:
        label = "proved" if finding.proved else "unproved"
        parts.append(f"{code(f'{finding.path}:{finding.line}')} ({label}): {escaped(finding.problem)}")
        if finding.proof:
            parts.append(fenced(str(finding.proof)))
    return "\n\n".join(parts)
