"""Store a sample of each database's newest format, made by a running team: python -m tests.formats.sample"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.building import RIGHT, WRONG, Builder, fenced
from tests.crew import RUDE, Crew, message, until
from tests.scripted_ollama import ScriptedOllama

SAMPLES = Path(__file__).with_name("samples")
# Each kind of database: where it is in a home, and the folder of its migrations.
DATABASES = {
    "record": ("data/homecrew.db", "services/manager/recordings/migrations"),
    "journal": ("data/agents/agent-qwen.db", "services/agents/migrations"),
}


async def live_through_everything(crew):
    await crew.send("Remember the pelican.", id="first", threadId="talk", summary=True, metadata={"n": 1})
    await crew.send("Ça va? 你好", threadId="talk")
    await crew.post("/agents/agent-phi3/warning")
    await crew.post("/agents/agent-phi3/reinstate")
    await crew.send(RUDE, sender="agent-phi3", id="rude")
    await crew.send(threadId="unwanted")
    await crew.call("DELETE", "/threads/unwanted")
    await crew.get("/threads")

    builder = Builder(crew)
    builder.says(code=[fenced(RIGHT)])
    await builder.build(project="finished")
    builder.asked.clear()
    builder.says(code=[fenced(WRONG), [asyncio.Event()]])
    await builder.start(project="interrupted")
    await until(lambda: len(builder.asked["code"]) == 2, 120)

    await crew.stop("manager")
    await crew.post("/message", message("While you were away.", id="direct"), at="agent-qwen")
    await crew.post("/warning", at="agent-qwen")


async def main():
    with tempfile.TemporaryDirectory() as home:
        async with ScriptedOllama().running() as ollama:
            crew = Crew(Path(home), ollama)
            async with crew.http:
                try:
                    await live_through_everything(await crew.start())
                finally:
                    await crew.stop()
        for kind, (path, _) in DATABASES.items():
            with closing(sqlite3.connect(Path(home, path))) as database:
                [(version,)] = database.execute("PRAGMA user_version")
                (sample := SAMPLES / f"{kind}-{version}.db").unlink(missing_ok=True)
                database.execute("PRAGMA page_size = 1024")
                database.execute("VACUUM INTO ?", [str(sample)])


if __name__ == "__main__":
    asyncio.run(main())
