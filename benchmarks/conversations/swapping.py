"""A burst of messages to four agents with four models, on an Ollama that has room for fewer."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.conversations.contest import Figures, contest, parser_for
from benchmarks.conversations.rig import HELLO, MAX_TOKENS, Rig, posted
from shared.http import local_client
from shared.messages import History, Message
from shared.models.chat import Prompt
from shared.models.choice import RoleModel
from shared.models.servers import server_for
from shared.speaking.script import Script

CONTESTANTS = ("homecrew", "first-come")
SUBJECTS = ("a URL shortener", "a backup tool", "a chat server", "a photo gallery", "a job queue", "a wiki")
# Far less than any call takes, and enough to fix the order of arrival.
GAP_SECONDS = 0.02
# Ollama's scheduler logs this once for each load.
LOADED = 'msg="loaded runners"'


async def four_models(folder: Path, model: str) -> dict[str, str]:
    """Copies that differ in one byte: Ollama loads each by itself, and all cost the same."""
    rig = Rig(folder, "prepare", HOMECREW_MODEL=model)
    copies = {
        str(one.model_setting): folder / f"{one.id}-{Path(model).stem}.gguf"
        for one in rig.team.agents.values()
    }
    if not all(copy.exists() for copy in copies.values()):
        async with rig.models(), local_client() as http:
            shown = await posted(http, f"{rig.settings.ollama_url}/api/show", {"model": rig.model})
        [blob] = (line[5:] for line in shown["modelfile"].splitlines() if line.startswith("FROM "))
        weights = bytearray(Path(blob).read_bytes())
        for copy in copies.values():
            weights[-4] = (weights[-4] + 1) % 256
            copy.write_bytes(weights)
    models = {setting: str(copy) for setting, copy in copies.items()}
    models["HOMECREW_MODEL"] = next(iter(models.values()))
    await Rig(folder, "prepare", **models).prepare()
    return models


async def burst(rig: Rig, count: int, send: Callable[[Message], Awaitable[int]]) -> Figures:
    """The agents are addressed in turn. `send` gives the number of tokens written."""
    agents, started = list(rig.team.agents), time.perf_counter()

    async def one(index: int) -> tuple[int, float]:
        await asyncio.sleep(index * GAP_SECONDS)
        content = f"What matters most in {SUBJECTS[index // len(agents) % len(SUBJECTS)]}?"
        recipient = agents[index % len(agents)]
        tokens = await send(
            Message(sender="user", recipient=recipient, performative="query", content=content)
        )
        return tokens, time.perf_counter() - started

    tokens, waits = zip(*await asyncio.gather(*map(one, range(count))), strict=True)
    return {"seconds": max(waits), "median wait, s": statistics.median(waits), "tokens written": sum(tokens)}


async def run(folder: Path, name: str, models: dict[str, str], room: int, count: int) -> Figures:
    limits = dict.fromkeys(("OLLAMA_MAX_LOADED_MODELS", "HOMECREW_MAX_LOADED"), str(room))
    rig = Rig(folder, name, HOMECREW_REPLY_TOKENS=str(MAX_TOKENS), **models, **limits)
    async with rig.models(), local_client() as http, AsyncExitStack() as stack:
        script, server = Script(rig.team), server_for(rig.team.manager, http, rig.settings)
        roles = {one.id: RoleModel(server, one.chosen_model) for one in rig.team.agents.values()}

        async def through_homecrew(message: Message) -> int:
            body = message.model_dump(mode="json", by_alias=True, exclude_none=True)
            exchange = await posted(http, f"{rig.team.manager.address}/message?summary=false", body)
            return int(exchange["agentResponse"]["metadata"].get("replyTokens", 0))

        async def straight_to_ollama(message: Message) -> int:
            agent = rig.team.agents[message.recipient]
            turns = script.turns(History(), message)
            prompt = Prompt(turns=turns, max_tokens=MAX_TOKENS, temperature=agent.temperature)
            return (await roles[agent.id].complete(prompt)).reply_tokens

        if name == "homecrew":
            await stack.enter_async_context(rig.homecrew(http))
        else:
            # The client's first call to a model also tries its template, which a plain caller would not do.
            for role in roles.values():
                await server.unload((await role.complete(HELLO)).model)
        log = rig.home / "logs/ollama.log"
        before = log.read_text().count(LOADED)
        figures = await burst(rig, count, through_homecrew if name == "homecrew" else straight_to_ollama)
    return {"model loads": log.read_text().count(LOADED) - before} | figures


async def main() -> None:
    parser = parser_for(__doc__, CONTESTANTS)
    parser.add_argument("--room", type=int, default=1, help="how many models may be loaded at once")
    parser.add_argument("--messages", type=int, default=16)
    options = parser.parse_args()
    models = await four_models(options.folder, options.model)
    case = f"{options.messages} messages, room for {options.room}, {Path(options.model).name}"
    await contest(
        options, case, lambda name: run(options.folder, name, models, options.room, options.messages)
    )


if __name__ == "__main__":
    asyncio.run(main())
