"""Many clients until the record is large: python -m benchmarks.endurance.load FOLDER"""

import argparse
import asyncio
import socket
import statistics
import time
from pathlib import Path

import aiohttp

from benchmarks.endurance.prose import Prose
from benchmarks.endurance.team import Team, print_table
from services.manager.recordings.record import Record
from shared.messages import new_id
from tests.crew import MEMBERS, message

PARTS = 10
HEADING = [
    *("messages", "exchanges a second", "median, ms", "99th percentile, ms"),
    *("manager CPU an exchange, ms", "manager, MB", "largest agent, MB", "-wal file, MB"),
]


async def main(folder: Path, messages: int, clients: int) -> None:
    team, prose = Team(folder, "load", HOMECREW_QUEUE=str(clients)), Prose(1)
    texts, agents = [prose.sentences(3) for _ in range(5000)], list(team.team.agents)
    exchanges, sent = messages // 2, 0
    seconds: list[float] = []
    rows: list[list[object]] = []

    def close_part() -> None:
        nonlocal began
        ended = time.perf_counter(), sum(manager.cpu_times()[:2])
        rows.append(
            [
                f"{2 * len(seconds) * (len(rows) + 1):,}",
                round(len(seconds) / (ended[0] - began[0])),
                round(statistics.median(seconds) * 1000),
                round(statistics.quantiles(seconds, n=100)[-1] * 1000),
                round((ended[1] - began[1]) / len(seconds) * 1000, 2),
                round(manager.memory_info().rss / 1e6),
                round(max(one.memory_info().rss for one in others) / 1e6),
                round((team.home / "data/homecrew.db-wal").stat().st_size / 1e6),
            ]
        )
        began = ended
        seconds.clear()

    async def talk() -> None:
        nonlocal sent
        thread = new_id()
        while sent < exchanges:
            sent += 1
            thread = new_id() if prose.random.random() < 0.25 else thread
            body = message(prose.random.choice(texts), prose.random.choice(agents), threadId=thread)
            started = time.perf_counter()
            async with http.post(team.url("/message?summary=false"), json=body) as response:
                if (answer := await response.read()) and response.status != 200:
                    raise SystemExit(f"A message got {response.status}: {answer.decode()}")
            seconds.append(time.perf_counter() - started)
            if len(seconds) == exchanges // PARTS:
                close_part()

    async with (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        team.model(),
        team.up(http),
    ):
        manager, *others = map(team.process_of, MEMBERS)
        with socket.create_connection(("127.0.0.1", team.ports["manager"])) as stalled:
            stalled.sendall(b"GET /events HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            began = time.perf_counter(), sum(manager.cpu_times()[:2])
            await asyncio.gather(*(talk() for _ in range(clients)))
    print_table(HEADING, rows)
    async with Record.open(team.settings) as record:
        [(stored,)] = await record.rows("SELECT count(*) FROM messages")
    print(f"{stored:,} of {2 * exchanges:,} messages are in the record, in {team.home}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=200)
    options = parser.parse_args()
    asyncio.run(main(options.folder.resolve(), options.messages, options.clients))
