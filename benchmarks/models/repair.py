"""A repair, as a prompt of 500 tokens and four candidates of 150, in Homecrew and in a stock Ollama."""

import asyncio
import sys
import time
from pathlib import Path

from benchmarks.conversations.contest import Figures, contest, parser_for
from benchmarks.conversations.rig import CONTEXT, HELLO, STOCK_OLLAMA, Rig, posted
from services.manager.manager import open_manager
from shared.http import local_client
from shared.messages import Message
from shared.models.chat import Prompt, Turn
from shared.models.servers import server_for
from shared.personas import MANAGER

CONTESTANTS = ("homecrew", "ollama")
CODER = "agent-llama3"
# The answer is longer than its limit, so that every candidate of both contestants has the same length.
PROMPT = Prompt(
    turns=[
        Turn(role="system", content="You repair Python programs. Reply with the whole corrected file."),
        Turn(role="user", content=Path(__file__).with_name("repair.txt").read_text()),
    ],
    max_tokens=150,
    temperature=0.6,
    samples=4,
)


async def in_homecrew(rig: Rig) -> Figures:
    """The path of a build's step: moderated, recorded, and answered by the agent's own process."""
    agent = rig.process(Path(sys.executable).with_name("homecrew"), "serve", CODER)
    async with local_client() as http, agent, open_manager(rig.settings, rig.team) as manager:
        await rig.answering(http, f"{rig.team.agents[CODER].address}/status")
        await manager.moderator.check("This waits until the classifier is loaded.")
        message = Message(sender=MANAGER, recipient=CODER, performative="request", content="Repair it.")
        started = time.perf_counter()
        exchange = await manager.switchboard.send(message, prompt=PROMPT)
        seconds = time.perf_counter() - started
    if not (first := exchange.completion):
        raise SystemExit(f"Homecrew gave no candidates: {exchange.reply.content}")
    return figures(seconds, 1 + len(first.others), first.prompt_tokens, first.reply_tokens)


async def in_ollama(rig: Rig) -> Figures:
    body = {
        "model": rig.model,
        "messages": [turn.model_dump() for turn in PROMPT.turns],
        "options": {"num_ctx": CONTEXT, "num_predict": PROMPT.max_tokens, "temperature": PROMPT.temperature},
        "stream": False,
    }
    async with local_client() as http:
        started = time.perf_counter()
        answers = [
            await posted(http, f"{rig.settings.ollama_url}/api/chat", body) for _ in range(PROMPT.samples)
        ]
        seconds = time.perf_counter() - started
    written = sum(answer["eval_count"] for answer in answers)
    return figures(seconds, len(answers), answers[0]["prompt_eval_count"], written)


def figures(seconds: float, candidates: int, read: int, written: int) -> Figures:
    return {"seconds": seconds, "candidates": candidates, "prompt tokens": read, "tokens written": written}


def rig_for(folder: Path, name: str, model: str) -> Rig:
    server = {"HOMECREW_ENGINE": "builtin"} if name == "homecrew" else STOCK_OLLAMA
    return Rig(folder, name, HOMECREW_MODEL=model, **server)


async def run(folder: Path, name: str, model: str) -> Figures:
    rig = rig_for(folder, name, model)
    async with rig.models(), local_client() as http:
        # Loading the model is no part of anyone's time.
        await server_for(rig.team.manager, http, rig.settings).chat(rig.model, HELLO)
        return await (in_homecrew(rig) if name == "homecrew" else in_ollama(rig))


async def main() -> None:
    options = parser_for(__doc__, CONTESTANTS).parse_args()
    for name in options.only:
        await rig_for(options.folder, name, options.model).prepare()
    case = f"repair, {Path(options.model).name}"
    await contest(options, case, lambda name: run(options.folder, name, options.model))


if __name__ == "__main__":
    asyncio.run(main())
