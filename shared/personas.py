"""Personas are TOML files: the built-in ones, and the user's own in HOMECREW_HOME/personas."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from shared.addresses import url_for
from shared.datafiles import read_toml, validated
from shared.envfile import check_names
from shared.errors import InvalidInput, NotFound
from shared.joined import Joined, read_joined
from shared.models.server import is_openai_compatible
from shared.picks import Pick, read_picks
from shared.sealing.didkey import Did
from shared.settings import OllamaUrl, Secret, Settings
from shared.spellings import ANY_CASE

MANAGER = "manager"
TEAM = "team"
# The setting that makes an agent work for a manager in another home.
MANAGER_IDENTITY = "MANAGER_IDENTITY"
BUILT_IN = Path(__file__).parent.parent / "services" / "agents" / "personas"
ID_PATTERN = r"^[a-z][a-z0-9_-]{0,39}$"
_RESERVED = {"user", "operator", "all", "team", "ollama"}

Line = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^\P{Cc}+$")]


class Introduction(BaseModel):
    """What the rest of the team knows of a member."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    id: str = Field(pattern=ID_PATTERN)
    name: Line
    role: Line
    prompt: str = Field(min_length=1, max_length=20_000)
    # What the agent does when it is given the floor in a discussion, and as which performative.
    contribution: str = Field("Add one point from your own field.", max_length=2000)
    contributes_as: Annotated[Literal["inform", "propose", "decide"], ANY_CASE] = "inform"


class PersonaFile(Introduction):
    model: Line | None = None
    model_setting: str | None = None
    temperature: float = Field(0.6, ge=0, le=2)
    port: int | None = Field(None, ge=1, le=65535)
    url: str | None = Field(None, pattern=r"^https?://[^\s/]+(/\S*)?$")
    # Of a member that keeps its key in another home.
    identity: Did | None = None
    server: OllamaUrl | None = None
    max_warnings: int = Field(3, ge=1)


class Persona(PersonaFile):
    """A persona file with the settings applied."""

    port: int = Field(ge=1, le=65535)
    server: OllamaUrl
    server_key: Secret | None = Field(repr=False)
    address: str
    # What its settings name, and what the operator has picked since.
    named_model: str | None
    picked_model: str | None

    @property
    def chosen_model(self) -> str | None:
        return self.picked_model or self.named_model

    @property
    def is_elsewhere(self) -> bool:
        """Whether someone other than this home runs it."""
        return bool(self.url or self.identity)

    @property
    def port_setting(self) -> str:
        return _setting(self.id, "PORT")


@dataclass
class Team:
    manager: Persona
    agents: dict[str, Persona]

    @property
    def everyone(self) -> list[Persona]:
        return [self.manager, *self.agents.values()]

    @cached_property
    def _by_name(self) -> dict[str, Persona]:
        return {name: one for one in self.everyone for name in (one.id, one.name.casefold())}

    def seat(self, agent_id: str, agent: Persona | None) -> None:
        """Add, replace or remove an agent. Whoever is going through the old ones is not disturbed."""
        self.agents = {name: one for name, one in (self.agents | {agent_id: agent}).items() if one}
        vars(self).pop("_by_name", None)

    def find(self, name: str) -> Persona | None:
        """Look a member up by id or by name, in any letter case."""
        wanted = name.strip().casefold()
        return self._by_name.get(wanted)

    def member(self, name: str) -> Persona:
        """Whom a caller means, who may also use the last word of a name, such as `navigator`."""
        short = [one for one in self.everyone if one.name.split()[-1].casefold() == name.strip().casefold()]
        if found := self.find(name) or (short[0] if len(short) == 1 else None):
            return found
        known = ", ".join(one.id for one in self.everyone)
        raise NotFound(f"There is no agent of that name. Use one of: {known}.")

    def is_group(self, recipient: str) -> bool:
        return "," in recipient or recipient.casefold() in (TEAM, "all")

    def addressees(self, recipient: str) -> list[Persona]:
        """Whom a `to` means: one member, several with commas between them, or every agent."""
        if recipient.casefold() in (TEAM, "all"):
            return list(self.agents.values())
        return list({one.id: one for one in map(self.member, recipient.split(","))}.values())

    def name_of(self, sender: str) -> str:
        return found.name if (found := self.find(sender)) else sender


def load_team(settings: Settings, joined: dict[str, Joined] | None = None) -> Team:
    """A user's file with a built-in id changes only the keys that it gives."""
    files: dict[str, PersonaFile] = {}
    for folder in (BUILT_IN, settings.home / "personas"):
        seen: dict[str, Path] = {}
        for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
            values = read_toml(path)
            persona_id = str(values.get("id", path.stem)).strip().lower()
            if persona_id in seen or persona_id in _RESERVED:
                owner = seen.get(persona_id, "Homecrew itself")
                raise InvalidInput(f"{path}: the id {persona_id} is used by {owner}. Choose another.")
            seen[persona_id] = path
            earlier = files[persona_id].model_dump() if persona_id in files else {}
            files[persona_id] = validated(PersonaFile, earlier | values | {"id": persona_id}, path)
    for persona_id, entry in (read_joined(settings) if joined is None else joined).items():
        if persona_id in _RESERVED:
            raise InvalidInput(f"The id {persona_id} is used by Homecrew itself. Choose another.")
        known = files[persona_id].model_dump() if persona_id in files else entry.persona
        where = {"url": entry.url, "identity": entry.identity}
        files[persona_id] = validated(PersonaFile, known | where, f"The joined agent {persona_id}")
    own = [_setting(one, end) for one in files for end in ("PORT", "SERVER", "SERVER_KEY")]
    check_names(settings.written, [MANAGER_IDENTITY, *own, *map(_model_setting, files.values())])
    picks = read_picks(settings)
    personas = {
        persona_id: _apply(settings, file, picks.get(persona_id)) for persona_id, file in files.items()
    }
    _check_distinct(list(personas.values()))
    manager = personas.pop(MANAGER)
    return Team(manager, dict(sorted(personas.items(), key=lambda entry: files[entry[0]].port or 65536)))


def _setting(persona_id: str, suffix: str) -> str:
    return f"{persona_id.upper().replace('-', '_')}_{suffix}"


def _model_setting(file: PersonaFile) -> str:
    return file.model_setting or _setting(file.id, "MODEL")


class _Port(BaseModel):
    port: int = Field(ge=1, le=65535)


class _Server(BaseModel):
    server: OllamaUrl


def _server(settings: Settings, file: PersonaFile) -> tuple[str, str | None]:
    """A persona's model server and its key. The team's key goes to the team's server only."""
    setting, team_server = _setting(file.id, "SERVER"), settings.server or settings.ollama_url
    given = settings.environ.get(setting) or file.server or team_server
    url = validated(_Server, {"server": given}, setting).server
    own_key = settings.environ.get(f"{setting}_KEY")
    key = own_key or (settings.server_key if url == team_server else None)
    if key and not is_openai_compatible(url):
        raise InvalidInput(
            f"{setting if own_key else 'HOMECREW_SERVER'}_KEY is set, but {file.id} uses Ollama at {url}, "
            "which takes no key. Unset it, or name an OpenAI-compatible server, whose address ends in /v1."
        )
    return url, key


def _apply(settings: Settings, file: PersonaFile, pick: Pick | None) -> Persona:
    port_setting = _setting(file.id, "PORT")
    given_port = settings.environ.get(port_setting, file.port)
    if given_port is None and file.url is None:
        raise InvalidInput(f"The persona {file.id} needs a `port`, or the `url` where it already runs.")
    port = validated(_Port, {"port": given_port or 80}, port_setting).port
    named = settings.environ.get(_model_setting(file)) or settings.model
    server, server_key = _server(settings, file)
    applied: dict[str, Any] = {
        "port": port,
        "server": server,
        "server_key": server_key,
        "address": (file.url or url_for(file.id if settings.container else settings.bind, port)).rstrip("/"),
        "named_model": named,
        "picked_model": pick.model if pick and pick.over == named else None,
    }
    if file.id == MANAGER:
        applied["identity"] = settings.environ.get(MANAGER_IDENTITY)
    return validated(Persona, file.model_dump() | applied, f"The settings of {file.id}")


def _check_distinct(personas: list[Persona]) -> None:
    for index, one in enumerate(personas):
        if one.name.casefold() in _RESERVED:
            raise InvalidInput(f"The name {one.name} is used by Homecrew itself. Rename {one.id}.")
        for other in personas[:index]:
            if one.address == other.address:
                raise InvalidInput(
                    f"{one.id} and {other.id} both use {one.address}. Change {one.port_setting}."
                )
            if {one.id, one.name.casefold()} & {other.id, other.name.casefold()}:
                raise InvalidInput(f"{one.id} and {other.id} have the same name. Rename one of them.")
