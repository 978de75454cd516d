"""Fetching models from Ollama's library."""

from contextlib import aclosing

from pydantic import BaseModel

from client.setup.progress import Reporter
from shared.datafiles import validated
from shared.errors import Failed
from shared.models.ollama import Ollama


class _Step(BaseModel):
    status: str = ""
    digest: str = ""
    total: int = 0
    completed: int = 0


async def pull_model(ollama: Ollama, name: str, reporter: Reporter) -> None:
    reporter.say(f"Pulling {name} from Ollama's library.")
    layers: dict[str, _Step] = {}
    step = _Step()
    with reporter.transfer(name) as show:
        async with aclosing(ollama.lines("/api/pull", {"model": name})) as lines:
            async for line in lines:
                step = validated(_Step, line, f"Ollama's answer about {name}")
                if step.total:
                    layers[step.digest] = step
                    parts = layers.values()
                    show(sum(part.completed for part in parts), sum(part.total for part in parts))
    if step.status != "success":
        raise Failed(f"The pull of {name} broke off. Run this again: it goes on from where it stopped.")
    reporter.say(f"Installed {name}.")
