"""How messages and the team's status look in a terminal."""

import zlib
from typing import Any

from rich.console import Console
from rich.text import Text

from client.terminal import as_invoked, out
from shared.personas import Team
from shared.text import one_line, printable

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue")
_STATES = {"online": "green", "shutdown": "red", "offline": "red"}


def speaker(team: Team, name: str) -> Text:
    ids = [one.id for one in team.everyone]
    place = ids.index(name) if name in ids else zlib.crc32(name.encode())
    return Text(one_line(team.name_of(name)), f"bold {_COLOURS[place % len(_COLOURS)]}")


def heading(team: Team, message: dict[str, Any]) -> Text:
    kind = "unclear" if message["metadata"].get("decisionUnclear") else message["performative"]
    about = f" to {one_line(team.name_of(message['to']))} ({kind})"
    return Text.assemble(speaker(team, message["from"]), (about, "dim"))


def show_message(team: Team, message: dict[str, Any], console: Console = out) -> None:
    """The text is indented, so that none of its lines can pass for a heading."""
    console.print(heading(team, message))
    text = printable(message["content"])
    if console.is_terminal:
        from rich.padding import Padding

        console.print(Padding(Text(text), (0, 0, 1, 2), expand=False), soft_wrap=False)
    else:
        console.file.write("".join(f"  {line}".rstrip() + "\n" for line in text.split("\n")) + "\n")
        console.file.flush()


def show_status(status: dict[str, Any]) -> None:
    members = {"manager": status["manager"], **status["agents"]}
    rows = [("id", "name", "status", "warnings", "model")]
    problems: dict[str, list[str]] = {}
    for member_id, member in members.items():
        warnings = f"{member['warningCount']} of {member['maxWarnings']}" if "warningCount" in member else "-"
        rows.append((member_id, member["name"], member["status"], warnings, member.get("model", "-")))
        for cause in filter(None, map(member.get, ("error", "modelError", "recordingsError"))):
            problems.setdefault(cause, []).append(member_id)
    widths = [max(len(cell) for cell in column) + 2 for column in zip(*rows, strict=True)]
    for row in rows:  # Not a rich table, which would cut a long model name short.
        line = Text(
            "".join(one_line(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
        line.stylize(_STATES.get(row[2], "dim"), sum(widths[:2]), sum(widths[:3]))
        out.print(line, style="dim" if row is rows[0] else "")
    for member_id, member in members.items():
        for number, strike in enumerate(member.get("strikes", []), 1):
            out.print(one_line(f"{member_id}, strike {number}: {strike['reason']}"))
    layers = ", ".join(f"{layer} {state}" for layer, state in status["moderation"].items())
    out.print(one_line(f"moderation: {layers}"))
    for cause, ids in problems.items():
        out.print(Text(as_invoked(one_line(f"{', '.join(ids)}: {cause}")), "yellow"))
