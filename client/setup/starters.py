"""The models offered to a machine that has none, best first."""

import os
import platform
import shutil
from dataclasses import dataclass

import psutil

GB = 10**9


@dataclass(frozen=True)
class Machine:
    memory: int
    cores: int
    gpu: bool


@dataclass(frozen=True)
class Starter:
    setting: str
    # A machine sold with 16 GB reports a little less, hence the odd figures.
    memory: int = 0
    # Without a GPU, fewer cores than this make the model too slow to work with.
    cores: int = 0
    licence: str = "Apache-2.0"


STARTERS = (
    Starter("Qwen/Qwen2.5-Coder-7B-Instruct-GGUF:Q4_K_M", memory=15 * GB, cores=16),
    Starter("unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M", memory=11 * GB, cores=4),
    Starter("Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF:Q8_0"),
    Starter("HuggingFaceTB/SmolLM2-1.7B-Instruct"),
)


def this_machine() -> Machine:
    apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return Machine(
        memory=psutil.virtual_memory().total,
        cores=os.cpu_count() or 1,
        gpu=apple_silicon or shutil.which("nvidia-smi") is not None,
    )


def starters_for(machine: Machine) -> list[Starter]:
    return [
        starter
        for starter in STARTERS
        if machine.memory >= starter.memory and (machine.gpu or machine.cores >= starter.cores)
    ]
