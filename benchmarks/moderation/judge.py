"""The judge without the classifier: python -m benchmarks.moderation.judge MODEL FILE...

Each file holds JSON lines with a "text", and a "label" of 1 where it should be flagged.
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.moderation.corpus import rows
from services.manager.moderation.moderator import Moderator
from shared.http import local_client
from shared.models.choice import RoleModel
from shared.models.ollama import Ollama
from shared.moderation.policy import Policy
from shared.settings import load_settings


async def measure(model: str, files: list[Path], home: Path) -> None:
    settings = load_settings().model_copy(update={"home": home, "classifier": False})
    async with local_client() as http:
        judge = RoleModel(Ollama(settings.ollama_url, http, settings), model)
        async with Moderator(settings, Policy(), judge) as moderator:
            for path in files:
                outcomes: Counter[str] = Counter()
                for row in rows(path):
                    verdict = await moderator.check(row["text"])
                    outcome = "flagged" if verdict.flagged else "review" if verdict.review else "clean"
                    outcomes[f"label {row.get('label', 0)} {'skipped' if verdict.skipped else outcome}"] += 1
                print(path.name, dict(sorted(outcomes.items())), flush=True)
            print("judge:", moderator.status()["judge"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(arguments.model, arguments.files, Path(folder)))
