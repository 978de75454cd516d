"""The MCP servers that the operator lists in the home's `mcp.toml`."""

import re
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from services.manager.builds.crew import CRAFTER
from shared.datafiles import load_toml
from shared.errors import Forbidden, InvalidInput, NotFound
from shared.home import TOOL_SERVERS, is_tracked
from shared.personas import load_team
from shared.settings import Settings

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SHORTEST_SECRET = 8
# No underscore, so that a server's name and its tool's can be told apart once they are joined.
ServerName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,23}$")]


class Server(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    command: str | None = Field(None, min_length=1)
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    url: str | None = Field(None, pattern=r"^https?://[^\s/]+(/\S*)?$")
    headers: dict[str, str] = Field({}, repr=False)
    agents: list[str] = [CRAFTER]
    # Those that are offered. By default, all.
    tools: list[str] | None = None
    # Those that may change things unasked.
    approved: list[str] = []
    # Whether a tool needs no approval if its server says that it only reads.
    trust_read_only: bool = True
    seconds: float = Field(60, gt=0, le=3600)

    @model_validator(mode="after")
    def _is_reached_one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command, a program to start, or url")
        if (self.url and (self.args or self.env)) or (self.command and self.headers):
            raise ValueError("args and env go with command, and headers with url")
        return self


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    servers: dict[ServerName, Server] = {}


class Listed(NamedTuple):
    # With their agents by id, and the variables in `env` and `headers` filled in.
    servers: dict[str, Server]
    # The values of those variables.
    secrets: list[str]


def listed_servers(settings: Settings) -> Listed:
    path, secrets = settings.home / TOOL_SERVERS, list[str]()
    if not path.exists():
        return Listed({}, secrets)
    if is_tracked(path):
        raise Forbidden(
            f"git tracks {path}, and a repository may not add a tool server. Untrack it, or make it a link to yours."
        )

    def value_of(variable: re.Match[str]) -> str:
        if (value := settings.environ.get(variable[1])) is None:
            raise InvalidInput(f"{path} uses {variable[0]}, which is not set. Set it, and restart the team.")
        if len(value) >= _SHORTEST_SECRET:
            secrets.append(value)
        return value

    servers, team = load_toml(_File, path).servers, load_team(settings)
    for name, server in servers.items():
        try:
            server.agents = [one.id for agent in server.agents for one in team.addressees(agent)]
        except NotFound as error:
            raise InvalidInput(f"{path}: servers.{name}.agents: {error}") from error
        for values in (server.env, server.headers):
            values.update({key: _VARIABLE.sub(value_of, value) for key, value in values.items()})
    return Listed(servers, secrets)
