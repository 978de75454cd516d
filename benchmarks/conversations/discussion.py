"""A discussion by four personas on one model, in Homecrew, AutoGen and LangGraph."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.conversations.contest import Figures, contest, parser_for
from benchmarks.conversations.rig import CONTEXT, HELLO, MAX_TOKENS, STOCK_OLLAMA, Rig, posted
from shared.http import local_client
from shared.models.servers import server_for

TOPIC = "Design a command-line tool that finds duplicate files and helps to delete them safely."
PEERS = Path(__file__).with_name("peers")
BUILT_IN = {"HOMECREW_ENGINE": "builtin"}
CONTESTANTS = {
    "homecrew": BUILT_IN,
    "homecrew-judge": BUILT_IN | {"HOMECREW_JUDGE_MODEL": ""},
    "homecrew-ollama": {},
    "autogen": STOCK_OLLAMA,
    "langgraph": STOCK_OLLAMA,
    "autogen-engine": BUILT_IN,
    "langgraph-engine": BUILT_IN,
}


def peer_python(folder: Path) -> Path:
    """The peers' own environment, made again when their pins change."""
    environment, pins = folder / "peers", PEERS / "requirements.txt"
    python, installed = environment / "bin/python", environment / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", pins], check=True)
        installed.write_text(pins.read_text())
    return python


async def in_homecrew(rig: Rig, http: httpx.AsyncClient, turns: int) -> Any:
    async with rig.homecrew(http) as manager:
        started = time.perf_counter()
        talk = await posted(
            http, f"{manager}/discussions", {"topic": TOPIC, "turns": turns, "maxTokens": MAX_TOKENS}
        )
        seconds = time.perf_counter() - started
    replies = [
        {"speaker": message["from"], "text": message["content"], **message["metadata"]}
        for message in talk["messages"]
        if "replyTokens" in message["metadata"]
    ]
    return {"seconds": seconds, "replies": replies}


async def in_peer(rig: Rig, http: httpx.AsyncClient, python: Path, name: str, turns: int) -> Any:
    personas = [
        {
            "name": one.name.replace(" ", ""),
            "system": f"You are {one.name}. {one.prompt} {one.contribution} Be concrete and brief.",
            "options": {"temperature": one.temperature, "num_ctx": CONTEXT, "num_predict": MAX_TOKENS},
        }
        for one in rig.team.agents.values()
    ]
    name, _, on_engine = name.partition("-")
    host, key = await rig.loaded_in_engine(http) if on_engine else (rig.settings.ollama_url, None)
    job = {"host": host, "key": key, "model": rig.model, "topic": TOPIC, "turns": turns, "personas": personas}
    peer = await asyncio.create_subprocess_exec(
        python, PEERS / f"{name}_team.py", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    output, _ = await peer.communicate(json.dumps(job).encode())
    if peer.returncode:
        raise SystemExit(f"{name} failed, as it says above.")
    return json.loads(output)


async def run(folder: Path, name: str, model: str, turns: int) -> Figures:
    rig = Rig(folder, name, HOMECREW_MODEL=model, **CONTESTANTS[name])
    async with rig.models(), local_client() as http:
        # Loading the model is no part of anyone's time.
        await server_for(rig.team.manager, http, rig.settings).chat(rig.model, HELLO)
        if name.startswith("homecrew"):
            talk = await in_homecrew(rig, http, turns)
        else:
            talk = await in_peer(rig, http, peer_python(folder), name, turns)
    (rig.home / "discussion.json").write_text(json.dumps(talk, indent=1))
    written = sum(reply["replyTokens"] for reply in talk["replies"])
    return {
        "seconds": talk["seconds"],
        "replies": len(talk["replies"]),
        "prompt tokens": sum(reply["promptTokens"] for reply in talk["replies"]),
        "tokens written": written,
        "ms a token written": 1000 * talk["seconds"] / written,
    }


async def main() -> None:
    parser = parser_for(__doc__, list(CONTESTANTS))
    parser.add_argument("--turns", type=int, default=16)
    options = parser.parse_args()
    for engine in ("builtin", "ollama"):
        await Rig(options.folder, "prepare", HOMECREW_MODEL=options.model, HOMECREW_ENGINE=engine).prepare()
    peer_python(options.folder)
    case = f"{options.turns} turns, {Path(options.model).name}"
    await contest(options, case, lambda name: run(options.folder, name, options.model, options.turns))


if __name__ == "__main__":
    asyncio.run(main())
