"""`homecrew doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.text import Text

from client.terminal import JsonOption, as_invoked, err, out, print_json
from shared.text import one_line


def doctor(
    builds: Annotated[bool, typer.Option(help="Try git, the sandbox and each language too.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, ports, models and build tools, and name the fix for what is wrong."""
    from client.setup.checkup import Finding, examine
    from client.setup.progress import Reporter
    from client.team import run

    findings: list[Finding] = []

    async def collect() -> None:
        async for finding in examine(Reporter(err), builds=builds):
            findings.append(finding)
            if not as_json:
                fault = ("note", "yellow") if finding.optional else ("FAIL", "bold red")
                mark = ("ok  ", "green") if finding.ok else fault
                out.print(
                    Text.assemble(mark, "  ", as_invoked(one_line(f"{finding.check}: {finding.detail}")))
                )

    run(collect())
    healthy = all(finding.ok or finding.optional for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    raise typer.Exit(0 if healthy else 1)
