"""Callers that keep a team busy while it is being killed, and remember what it acknowledged."""

import asyncio
import itertools
import json
from collections import Counter
from contextlib import suppress
from typing import Any

import aiohttp

from benchmarks.endurance.model import PROVOCATION
from benchmarks.endurance.prose import Prose
from benchmarks.endurance.team import Team
from shared.messages import new_id
from tests.building import DOUBLE
from tests.crew import RUDE, message


class Callers:
    def __init__(self, team: Team, http: aiohttp.ClientSession, seed: int) -> None:
        self._team, self._http, self._prose = team, http, Prose(seed)
        self._random = self._prose.random
        self.is_over = self.is_building = False
        # By a message's id: what was sent, and the reply that acknowledged it.
        self.answered: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
        # By a warning's reason: whether it was acknowledged. It has no id, so it is never sent again.
        self.warnings: dict[str, bool] = {}
        self.builds: list[dict[str, Any]] = []
        self.events: list[int] = []
        self.statuses: Counter[int | None] = Counter()
        self.resumes = 0

    async def talk(self) -> None:
        thread = new_id()
        while not self.is_over:
            await asyncio.sleep(self._random.uniform(0, 0.2))
            agent, other = self._random.sample(list(self._team.team.agents), 2)
            door, chance = self._random.choice(["manager"] * 3 + [agent]), self._random.random()
            if chance < 0.03:
                path, reason = "/warning" if door == agent else f"/agents/{agent}/warning", new_id()
                status, _ = await self.call("POST", path, {"reason": reason}, door)
                self.warnings[reason] = status == 200
                continue
            text = self._prose.sentences(3)
            sent = message(text, agent, id=new_id(), threadId=thread)
            if chance < 0.08:
                sent |= {"from": other, "content": f"{text} {RUDE}", "threadId": new_id()}
            elif chance < 0.13:
                sent |= {"content": f"{text} {PROVOCATION}", "threadId": new_id()}
            elif chance > 0.8:
                thread = new_id()
            path = f"/message?summary={self._random.random() < 0.3 and chance > 0.13}"
            answer = await self.insist("POST", path, sent, door)
            self.answered[sent["id"]] = sent, answer.get("agentResponse", answer)

    async def build(self) -> None:
        for number in itertools.count():
            if self.is_over:
                return
            status, build = await self.call("POST", "/builds", {"request": DOUBLE, "project": f"p{number}"})
            self.is_building = status == 202
            while self.is_building:
                await asyncio.sleep(0.1)
                build = await self.insist("GET", f"/builds/{build['id']}")
                if build["status"] in ("queued", "running"):
                    continue
                if build.get("error"):
                    status, refusal = await self.call("POST", f"/builds/{build['id']}/resume")
                    self.resumes += status == 202
                    if status not in (400, 404, 409):
                        continue
                    build["error"] = refusal["error"]
                self.builds.append(build)
                self.is_building = False
            await asyncio.sleep(0.1)

    async def follow(self) -> None:
        while True:
            headers = {"Last-Event-ID": str(self.events[-1] if self.events else 0)}
            with suppress(aiohttp.ClientError):
                url, forever = self._team.url("/events"), aiohttp.ClientTimeout()
                async with self._http.get(url, headers=headers, timeout=forever) as stream:
                    async for line in stream.content:
                        if line.startswith(b"data:") and line.endswith(b"\n"):
                            self.events.append(json.loads(line[5:])["id"])
            await asyncio.sleep(0.1)

    async def insist(self, method: str, path: str, body: object = None, door: str = "manager") -> Any:
        """The same call again and again, until it is answered."""
        async with asyncio.timeout(180):
            while True:
                status, answer = await self.call(method, path, body, door)
                if status == 200 or (status == 400 and answer.get("flagged")):
                    return answer
                if status and status < 500:
                    raise SystemExit(f"{method} {path} answered {status}: {answer}")
                await asyncio.sleep(0.1)

    async def call(
        self, method: str, path: str, body: object = None, door: str = "manager"
    ) -> tuple[int | None, Any]:
        status = answer = None
        with suppress(aiohttp.ClientError):
            async with self._http.request(method, self._team.url(path, door), json=body) as response:
                status, answer = response.status, await response.json()
        self.statuses[status] += 1
        return status, answer
