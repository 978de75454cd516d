"""Finding out what keeps the team from working. No model or program is downloaded."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass

import httpx

from client.engine.store import Store
from client.setup.engines import built_in_running, uses_built_in
from client.setup.install import has_own_models
from client.setup.progress import Reporter
from client.setup.roles import Role, roles_of
from client.setup.runtime import can_start_at, installed_ollama, is_running, ollama_running
from client.team import connected
from shared.errors import Conflict, HomecrewError, InvalidInput, Unavailable
from shared.http import bearer, error_text, local_client
from shared.models.chat import Prompt, Turn
from shared.models.choice import RoleModel, installed_as
from shared.models.server import ModelServer
from shared.models.servers import server_for
from shared.moderation import encoder
from shared.moderation.policy import load_policy
from shared.pairing import Pairing
from shared.personas import Persona, Team, load_team
from shared.ports import listen
from shared.settings import Settings, load_settings

_ONE_TOKEN = Prompt(turns=[Turn(role="user", content="Say hello.")], max_tokens=1)


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    # Where it is not ok: the cause, then the fix.
    detail: str
    # Without it only the builds in one language are lost.
    optional: bool = False


async def examine(reporter: Reporter, *, builds: bool = False) -> AsyncIterator[Finding]:
    check = "settings"
    try:
        settings = load_settings()
        yield _exposure(settings)
        check = "personas"
        team = load_team(settings)
        check = "policy"
        load_policy(settings)
    except HomecrewError as error:
        yield Finding(check, False, str(error))
        return
    yield Finding("personas", True, ", ".join(one.id for one in team.everyone))
    yield _home(settings)
    roles = roles_of(settings, team)
    async with local_client() as http:
        for persona in team.everyone:
            yield await _port(persona, team, settings, http)
        for role in roles:
            if not role.on_ollama:  # One by one, since each may have a key of its own.
                yield await _model(role, server_for(role.persona, http, settings), {})
        for url in dict.fromkeys(role.server for role in roles if role.on_ollama):
            served = [role for role in roles if role.server == url]
            async with AsyncExitStack() as started:
                finding = await _server(served, settings, http, reporter, started)
                yield finding
                if finding.ok:
                    server, tried = server_for(served[0].persona, http, settings), dict[str, str]()
                    for role in served:
                        yield await _model(role, server, tried)
    if builds:
        for finding in await _builds(settings):
            yield finding


async def _builds(settings: Settings) -> list[Finding]:
    """Only the manager can tell, since it may run in a container. It is started if need be."""
    if not encoder.is_downloaded(settings):
        os.environ["HOMECREW_CLASSIFIER"] = "off"
    try:
        async with connected(agents=False, models=False) as api:
            found = await api.get("/toolchains")
    except HomecrewError as error:
        return [Finding("manager", False, str(error))]
    return [
        Finding(
            f"builds, {name}", one["ok"], one["detail"], optional=name not in ("git", "sandbox", "python")
        )
        for name, one in found.items()
    ]


def _exposure(settings: Settings) -> Finding:
    try:
        settings.check_exposure()
    except HomecrewError as error:
        return Finding("settings", False, str(error))
    return Finding(
        "settings", True, f"listening on {settings.bind}, token {'set' if settings.token else 'not set'}"
    )


def _home(settings: Settings) -> Finding:
    home = settings.home
    for folder in (settings.data_dir, home / "recordings", home / "logs", settings.flagged_log_path.parent):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            fix = "Change its permissions, or set HOMECREW_HOME to another folder."
            return Finding("home", False, f"Cannot write in {nearest}: {error.strerror}. {fix}")
    return Finding("home", True, f"{home} is writable")


async def _port(persona: Persona, team: Team, settings: Settings, http: httpx.AsyncClient) -> Finding:
    check = f"port of {persona.id}"
    trouble = f"{persona.address} gives no status. Check the network, and start it there."
    if not persona.url:
        try:
            listen(settings, persona).close()
            return Finding(check, True, f"{persona.port} is free")
        except InvalidInput as error:
            return Finding(check, False, str(error))
        except Conflict as error:
            trouble = str(error)
    try:
        async with asyncio.timeout(10):
            if persona.url and persona != team.manager:  # The operator's token never goes to such an agent.
                answer = await Pairing(settings, team.manager, http).line_to(persona).send("GET", "/status")
                await answer.aread()
            else:
                headers = {} if persona.url else bearer(settings.token)
                answer = await http.get(f"{persona.address}/status", headers=headers)
        if answer.is_success and {"maxWarnings", "agents"} & set(answer.json()):
            return Finding(check, True, f"running at {persona.address}")
        if persona.url and answer.is_error:
            trouble = error_text(answer)
    except HomecrewError as error:
        trouble = str(error)
    except httpx.HTTPError, TimeoutError, ValueError, TypeError:
        pass
    return Finding(check, False, trouble)


async def _server(
    roles: list[Role],
    settings: Settings,
    http: httpx.AsyncClient,
    reporter: Reporter,
    started: AsyncExitStack,
) -> Finding:
    url, check = roles[0].server, "ollama"
    try:
        if url == settings.ollama_url and await uses_built_in(settings, http):
            check = "engine"
            if not (Store(settings.cache_dir).models() or has_own_models(settings.cache_dir)):
                raise Unavailable("No chat model is installed. Run `homecrew models setup`.")
            await started.enter_async_context(built_in_running(settings, roles, http, reporter))
            return Finding(check, True, "the built-in engine starts when it is needed")
        if await is_running(url, http):
            return Finding("ollama", True, f"running at {url}")
        if url != settings.ollama_url:
            raise Unavailable(f"Cannot reach Ollama at {url}. Start it, or correct the persona's `server`.")
        program = installed_ollama(settings)
        if program is None and can_start_at(url):
            raise Unavailable("Ollama is not installed. Run `homecrew models setup`.")
        await started.enter_async_context(ollama_running(settings, http, reporter))
        return Finding("ollama", True, f"{program} starts when it is needed")
    except HomecrewError as error:
        return Finding(check, False, str(error))


async def _model(role: Role, server: ModelServer, tried: dict[str, str]) -> Finding:
    """`tried` holds each model's failure, or no text, so that a shared model is loaded only once."""
    check = f"model of {role.id}"
    try:
        name = await RoleModel(server, role.chosen, role.own).name()
        context = (await server.facts(name)).context
    except HomecrewError as error:
        return Finding(check, False, str(error))
    if name not in tried:
        try:
            await server.chat(name, _ONE_TOKEN)
            tried[name] = ""
        except HomecrewError as error:
            tried[name] = str(error)
    if tried[name]:
        return Finding(check, False, tried[name])
    detail = f"{name} answers, with a context of {context:,} tokens"
    if not role.on_ollama:
        detail += f", at {server.url}"
    elif role.own and not role.chosen and not installed_as(role.own, await server.installed()):
        detail += f" (`homecrew models pull` gets its own, {role.own})"
    return Finding(check, True, detail)
