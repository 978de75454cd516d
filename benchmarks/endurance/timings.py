"""Time the calls and commands on a small and a large record: python -m benchmarks.endurance.timings FOLDER

The two records are made on the first run, and kept in the folder.
"""

import argparse
import asyncio
import shutil
import sqlite3
import statistics
import time
from collections import defaultdict
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import aiohttp

from benchmarks.endurance.filler import fill
from benchmarks.endurance.team import HOMECREW, Team, print_table
from shared.messages import new_id, now
from shared.settings import load_settings
from tests.building import DOUBLE
from tests.crew import message, until

SIZES = (1000, 100_000)
# {thread} has ten messages in both records. {longest} is the longest there is.
CALLS = {
    "GET /status": None,
    "GET /metrics": None,
    "GET /log": None,
    "GET /log?thread={thread}": None,
    "GET /events?after=0": None,
    "GET /threads": None,
    "GET /threads?q=the": None,
    "GET /threads?q=playlist+sensor": None,
    "GET /threads/{thread}": None,
    "GET /threads/{longest}": None,
    "GET /threads/{longest}/export": None,
    "GET /messages/{reply}": None,
    "GET /flags": None,
    "GET /flags/{flag}": None,
    "GET /builds": None,
    "GET /builds/{build}": None,
    **{f"GET /builds/{{build}}/{part}": None for part in ("setup", "files", "files/twice.py", "diff", "zip")},
    **{f"GET /projects{part}": None for part in ("", "/app/defaults", "/app/log")},
    "GET /ready-requests": None,
    "GET /toolchains": None,
    "GET /v1/models": None,
    "GET /.well-known/agent-card.json": None,
    "GET /openapi.json": None,
    "GET /deletion?before={day}": None,
    "POST /message": message(),
    "POST /message?summary=false": message(),
    "POST /moderate": {"content": "How is it going?"},
    "POST /discussions": {"topic": "A kite", "turns": 4},
    "POST /threads/{thread}/remarks": {"content": "Go on."},
    "POST /threads/{thread}/summary": None,
    "POST /threads/{thread}/transcript": None,
    "POST /flags/{flag}/overturn": None,
    "POST /agents/agent-phi3/warning": None,
    "POST /agents/agent-phi3/reinstate": None,
    "POST /builds/preview": {"request": DOUBLE, "project": "app"},
    "POST /builds/impact": {"request": DOUBLE, "project": "app"},
    "POST /v1/chat/completions": {"model": "agent-qwen", "messages": [{"role": "user", "content": "Hello"}]},
    "GET /backup": None,
    "DELETE /threads/{spare}": None,
    "DELETE /threads?before={day}": None,
}
COMMANDS = [
    *(
        "--help",
        "status",
        "doctor",
        "log",
        "moderate Hello",
        "ask navigator Hello",
        "discuss kites --turns 4",
    ),
    *("reinstate agent-phi3", "threads list", "threads search the", "threads show {thread}"),
    *("threads export {thread}", "threads summary {thread}", "flags list", "flags show {flag}"),
    *(
        "flags overturn {flag}",
        "builds list",
        "builds show {build}",
        "backup",
        "threads delete {other} --yes",
    ),
]
_NEWEST = "FROM threads WHERE messages = 10 ORDER BY last_seq DESC LIMIT 1"
_LONGEST = "SELECT id FROM threads ORDER BY messages DESC LIMIT 1"
NAMES = {
    "thread": f"SELECT id {_NEWEST}",
    "longest": _LONGEST,
    "reply": f"SELECT id FROM messages WHERE thread_id = ({_LONGEST}) ORDER BY seq DESC LIMIT 1",
    "flag": "SELECT id FROM messages WHERE flagged ORDER BY seq DESC LIMIT 1",
}


async def measure(team: Team, http: aiohttp.ClientSession, rounds: int) -> dict[str, list[float]]:
    async def call(method: str, path: str, body: object = None) -> None:
        async with http.request(method, team.url(path), json=body) as response:
            if not response.ok:
                raise SystemExit(f"{method} {path} answered {response.status}: {await response.text()}")
            async for piece in response.content.iter_any():
                if path.startswith("/events") and b"data:" in piece:
                    break

    async def run(*arguments: str) -> None:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            HOMECREW, *arguments, env=team.environ, cwd=team.home, stdout=pipe, stderr=pipe
        )
        _, errors = await process.communicate()
        if process.returncode and arguments != ("doctor",):
            raise SystemExit(f"homecrew {' '.join(arguments)} failed: {errors.decode()}")

    async def is_built() -> bool:
        async with http.get(team.url("/builds/app")) as response:
            return (await response.json())["status"] not in ("queued", "running")

    with closing(sqlite3.connect(team.home / "data/homecrew.db")) as record:
        names = {name: record.execute(sql).fetchone()[0] for name, sql in NAMES.items()} | {"build": "app"}
    seconds: dict[str, list[float]] = defaultdict(list)
    for number in range(rounds):
        async with team.up(http) as starting:
            seconds["`homecrew up`, until the manager answers"].append(starting)
            if not number:
                await call("POST", "/builds", {"request": DOUBLE, "project": "app"})
                await until(is_built, 120)
            # Each round deletes one more day of the hundred.
            names |= {"spare": new_id(), "other": new_id(), "day": now().date() - timedelta(days=98 - number)}
            for thread in ("spare", "other"):
                await call("POST", "/message", message(threadId=names[thread]))
            for name, body in CALLS.items():
                started = time.perf_counter()
                await call(*name.format(**names).split(), body)
                seconds[f"`{name}`"].append(time.perf_counter() - started)
            for name in COMMANDS:
                started = time.perf_counter()
                await run(*name.format(**names).split())
                seconds[f"`homecrew {name}`"].append(time.perf_counter() - started)
            for backup in team.home.glob("homecrew-*.db"):
                backup.unlink()
    return seconds


async def main(folder: Path, rounds: int) -> None:
    results = []
    for size in SIZES:
        if not (filled := folder / f"filled-{size}").exists():
            await fill(load_settings({"HOMECREW_HOME": str(filled)}), size)
        if rounds:
            team = Team(folder, f"timings-{size}")
            shutil.copytree(filled, team.home, dirs_exist_ok=True)
            async with aiohttp.ClientSession() as http, team.model():
                results.append(await measure(team, http, rounds))
            shutil.rmtree(team.home)
    if results:
        rows = [
            [name, *(round(statistics.median(one[name]) * 1000) for one in results)] for name in results[0]
        ]
        print_table(["median, ms", *(f"{size:,} messages" for size in SIZES)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="0 only makes the records")
    options = parser.parse_args()
    asyncio.run(main(options.folder.resolve(), options.rounds))
