"""The pretrained sentence encoder under the classifier: where it comes from and where it is kept."""

import asyncio
import os
import sys
from pathlib import Path

from shared.errors import Unavailable
from shared.settings import Settings

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"


def encoder_folder(settings: Settings) -> Path:
    return settings.cache_dir / "classifier" / REVISION[:12]


def is_downloaded(settings: Settings) -> bool:
    return all((encoder_folder(settings) / name).is_file() for name in (MODEL_FILE, TOKENIZER_FILE))


async def ensure_encoder(settings: Settings) -> Path:
    """Its folder, after a download of 24 MB the first time."""
    folder = encoder_folder(settings)
    if is_downloaded(settings):
        return folder
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", Path(__file__).with_name("download.py")),
        *(REPOSITORY, REVISION, folder, TOKENIZER_FILE, MODEL_FILE),
        env={**os.environ, **settings.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if not is_downloaded(settings):
        raise Unavailable(
            f"Cannot download {REPOSITORY} (24 MB) from huggingface.co into {folder}. "
            "Check the network and the disk, then restart; or set HOMECREW_CLASSIFIER=off."
        )
    return folder
