"""A team whose model answers each kind of build step from a script of its own."""

import json
import subprocess
from collections import defaultdict, deque
from pathlib import Path

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.toolchain import toolchain_for_request
from tests.crew import until
from tests.needs import need
from tests.scripted_ollama import chunk, last_chunk, text_of
from tests.trees import put

STEPS = {
    "You plan": "plan",
    "You are an expert": "code",
    "You review": "review",
    "You write short, correct tests": "tests",
    "You tell people": "package",
    "You report": "report",
}
DOUBLE = "Write double(n) in twice.py. double(2) == 4 and double(5) == 10."
RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return n + 2\n"
USER_TEST = "from twice import double\n\ndef test_double():\n    assert double(21) == 42\n"


def fenced(code, name="", tag="python"):
    return f"{name}\n```{tag}\n{code}```\n".lstrip()


def streamed(text):
    return [chunk(text), last_chunk()]


def planned(*paths):
    return json.dumps(
        {"files": [{"path": path, "purpose": "a part"} for path in paths], "checks": ["It works"]}
    )


class Builder:
    def __init__(self, crew):
        self.crew = crew
        self.asked = defaultdict(list)
        self._answers = defaultdict(lambda: deque(["That sounds fine."]))
        crew.ollama.default = self._answer

    async def needs(self, language):
        missing = await Environments(self.crew.settings).missing(toolchain_for_request("", language))
        need(not missing, f"the {language} toolchain ({missing})")
        return self

    def says(self, **answers):
        """For each kind of step, its answers in order. The last is given for ever."""
        self._answers.update({step: deque(texts) for step, texts in answers.items()})

    def _answer(self, request):
        step = next((step for start, step in STEPS.items() if text_of(request).startswith(start)), "other")
        self.asked[step].append(request)
        return self._answers[step].popleft() if len(self._answers[step]) > 1 else self._answers[step][0]

    def folder(self, project="app") -> Path:
        return self.crew.home / "workspace" / project

    async def start(self, request=DOUBLE, project="app", **fields):
        response = await self.crew.post("/builds", {"request": request, "project": project, **fields})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    async def result(self, build_id):
        async def over():
            build = (await self.crew.get(f"/builds/{build_id}")).json()
            return build["status"] not in ("queued", "running") and build

        return await until(over, 180)

    async def build(self, *arguments, **fields):
        return await self.result(await self.start(*arguments, **fields))

    async def work_on(self, repo, request="", **fields):
        """With no request, it fixes the failing tests."""
        return await self.build(request, None, repo=str(repo), **fields)

    async def patch(self, build):
        return (await self.crew.get(f"/builds/{build['id']}/patch")).content

    def prompts(self):
        return "\n".join(text_of(request) for requests in self.asked.values() for request in requests)

    async def resume(self, build_id):
        response = await self.crew.post(f"/builds/{build_id}/resume")
        assert response.status_code == 202, response.text
        return await self.result(build_id)


def check(build, kind):
    return next(one for one in build["checks"] if one["kind"] == kind)


def git(folder, *args, stdin=None, check=True):
    identity = ("-c", "user.name=Owner", "-c", "user.email=owner@localhost")
    ran = subprocess.run(["git", *identity, *args], cwd=folder, input=stdin, capture_output=True, check=check)
    return ran.stdout.decode(errors="replace")


def repository(folder, files):
    """A git repository with one commit."""
    put(folder, files)
    for command in (
        ("init", "--quiet", "--initial-branch=main"),
        ("add", "--all"),
        ("commit", "-qm", "Start"),
    ):
        git(folder, *command)
    return folder


def replacing(path, old, new):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def calling(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})
