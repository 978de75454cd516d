"""A discussion by four personas on one small model, in Homecrew, AutoGen and LangGraph."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.conversations.contest import Figures, contest, parser_for
from benchmarks.conversations.rig import CONTEXT, HELLO, MAX_TOKENS, MODEL, Rig, posted
from shared.http import local_client
from shared.models.servers import server_for
from shared.models.sources import source_of

TOPIC = "Design a command-line tool that finds duplicate files and helps to delete them safely."
PEERS = Path(__file__).with_name("peers")
CONTESTANTS = ("homecrew", "homecrew-judge", "autogen", "langgraph")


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


async def in_peer(rig: Rig, python: Path, name: str, turns: int) -> Any:
    personas = [
        {
            "name": one.name.replace(" ", ""),
            "system": f"You are {one.name}. {one.prompt} {one.contribution} Be concrete and brief.",
            "options": {"temperature": one.temperature, "num_ctx": CONTEXT, "num_predict": MAX_TOKENS},
        }
        for one in rig.team.agents.values()
    ]
    host, model = rig.settings.ollama_url, source_of(MODEL).name
    job = {"host": host, "model": model, "topic": TOPIC, "turns": turns, "personas": personas}
    peer = await asyncio.create_subprocess_exec(
        python, PEERS / f"{name}_team.py", json.dumps(job), stdout=subprocess.PIPE
    )
    output, _ = await peer.communicate()
    if peer.returncode:
        raise SystemExit(f"{name} failed, as it says above.")
    return json.loads(output)


async def run(folder: Path, name: str, turns: int) -> Figures:
    rig = Rig(folder, name, HOMECREW_JUDGE_MODEL="" if name == "homecrew-judge" else "off")
    async with rig.ollama(), local_client() as http:
        # Loading the model is no part of anyone's time.
        await server_for(rig.team.manager, http, rig.settings).chat(source_of(MODEL).name, HELLO)
        if name.startswith("homecrew"):
            talk = await in_homecrew(rig, http, turns)
        else:
            talk = await in_peer(rig, peer_python(folder), name, turns)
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
    parser = parser_for(__doc__, CONTESTANTS)
    parser.add_argument("--turns", type=int, default=16)
    options = parser.parse_args()
    await Rig(options.folder, "prepare").prepare()
    peer_python(options.folder)
    await contest(options, f"{options.turns} turns", lambda name: run(options.folder, name, options.turns))


if __name__ == "__main__":
    asyncio.run(main())
