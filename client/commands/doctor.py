"""`homecrew doctor`."""

import asyncio
from dataclasses import asdict

import typer
from rich.text import Text

from client.terminal import JsonOption, err, out, print_json
from shared.text import one_line


def doctor(as_json: JsonOption = False) -> None:
    """Check the settings, ports, Ollama and each role's model, and name the fix for what is wrong."""
    from client.setup.checkup import Finding, examine
    from client.setup.progress import Reporter

    findings: list[Finding] = []

    async def collect() -> None:
        async for finding in examine(Reporter(err)):
            findings.append(finding)
            if not as_json:
                mark = ("ok  ", "green") if finding.ok else ("FAIL", "bold red")
                out.print(Text.assemble(mark, "  ", one_line(f"{finding.check}: {finding.detail}")))

    asyncio.run(collect())
    healthy = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    raise typer.Exit(0 if healthy else 1)
