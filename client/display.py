"""How messages and the team's status look in a terminal."""

import zlib
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from client.terminal import out
from shared.personas import Team
from shared.text import one_line, printable

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue")
_STATES = {"online": "green", "shutdown": "red", "offline": "red"}


def speaker(team: Team, name: str) -> Text:
    ids = [one.id for one in team.everyone]
    place = ids.index(name) if name in ids else zlib.crc32(name.encode())
    return Text(one_line(team.name_of(name)), f"bold {_COLOURS[place % len(_COLOURS)]}")


def heading(team: Team, message: dict[str, Any]) -> Text:
    about = f" to {one_line(team.name_of(message['to']))} ({message['performative']})"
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
    table = Table("id", "name", "status", "model", "warnings", box=None, pad_edge=False, header_style="dim")
    problems: dict[str, list[str]] = {}
    for member_id, member in members.items():
        warnings = f"{member['warningCount']} of {member['maxWarnings']}" if "warningCount" in member else ""
        state = Text(member["status"], _STATES.get(member["status"], ""))
        table.add_row(
            member_id, one_line(member["name"]), state, one_line(member.get("model", "-")), warnings
        )
        for cause in filter(None, map(member.get, ("error", "modelError", "recordingsError"))):
            problems.setdefault(cause, []).append(member_id)
    out.print(table, width=None if out.is_terminal else 1000)
    layers = ", ".join(f"{layer} {state}" for layer, state in status["moderation"].items())
    out.print(one_line(f"moderation: {layers}"))
    for cause, ids in problems.items():
        out.print(Text(one_line(f"{', '.join(ids)}: {cause}"), "yellow"))
