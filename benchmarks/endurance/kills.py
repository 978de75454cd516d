"""SIGKILL the manager, the agents and the model server under load: python -m benchmarks.endurance.kills FOLDER"""

import argparse
import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import aiohttp
import psutil

from benchmarks.endurance.audit import faults
from benchmarks.endurance.callers import Callers
from benchmarks.endurance.team import Team, print_table
from tests.crew import MEMBERS, until

TALKERS = 8
REPLY_SECONDS = 0.03
# How likely each is to be the next one killed.
ODDS = dict.fromkeys(MEMBERS, 1) | {"manager": 4, "model": 2}


async def main(folder: Path, kills: int, seed: int) -> int:
    team, dice = Team(folder, "kills"), random.Random(seed)
    killed: Counter[str] = Counter()
    during_builds = 0
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(aiohttp.ClientSession())
        await stack.enter_async_context(team.model(REPLY_SECONDS))
        await stack.enter_async_context(team.up(http))
        callers = Callers(team, http, seed)
        following = asyncio.create_task(callers.follow())
        working = asyncio.gather(callers.build(), *(callers.talk() for _ in range(TALKERS)))
        await until(lambda: callers.builds or working.done(), 120)  # The others are compared with the first.
        while killed.total() < kills and not working.done():
            await asyncio.sleep(dice.uniform(0, 3.5))  # No victim is given time to come back first.
            [victim] = dice.choices(list(ODDS), list(ODDS.values()))
            if process := team.process_of(victim):
                process.kill()
                killed[victim.partition("-")[0]] += 1
                during_builds += callers.is_building
                if victim == "model":
                    await stack.enter_async_context(team.model(REPLY_SECONDS))
        callers.is_over = True
        await working
        await team.wait_for(http, *MEMBERS)
        counts = {}
        for agent in team.team.agents:
            await callers.call("POST", f"/agents/{agent}/sync")
            counts[agent] = (await callers.insist("GET", "/status", door=agent))["warningCount"]
        last = (await callers.insist("GET", "/log?limit=1"))["lastEventId"]
        with suppress(TimeoutError):
            await until(lambda: callers.events[-1] >= last)
        following.cancel()
        left = await _left_by_killed_up()

    found = [fault async for fault in faults(team.settings, callers, counts)]
    found += [f"{left} processes outlived `homecrew up`."] * bool(left)
    found += [f"{callers.statuses[500]} calls got a 500."] * bool(callers.statuses[500])
    rows = {
        "kills": ", ".join(f"{count} {victim}" for victim, count in killed.most_common()),
        "kills during a build": during_builds,
        "exchanges acknowledged": len(callers.answered),
        "calls that failed": sum(n for status, n in callers.statuses.items() if (status or 500) >= 500),
        "strikes": sum(counts.values()),
        "builds, steps, resumes": (
            f"{len(callers.builds)}, {sum(one['usage']['turns'] for one in callers.builds)}, {callers.resumes}"
        ),
        "events": len(callers.events),
        "faults": len(found),
    }
    print_table(["what", "count"], [list(row) for row in rows.items()])
    print(*found, f"The record and the logs are in {team.home}", sep="\n")
    return 1 if found else 0


async def _left_by_killed_up() -> int:
    def alive() -> int:
        count = 0
        for service in services:
            with suppress(psutil.NoSuchProcess):
                count += service.status() != psutil.STATUS_ZOMBIE
        return count

    [up] = [child for child in psutil.Process().children() if "up" in child.cmdline()]
    services = up.children(recursive=True)
    up.kill()
    with suppress(TimeoutError):
        await until(lambda: not alive())
    return alive()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    raise SystemExit(asyncio.run(main(options.folder.resolve(), options.kills, options.seed)))
