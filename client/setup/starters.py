"""The models offered to a machine that has none, best first."""

import os
from dataclasses import dataclass

from client.setup.install import SMALLEST_CARD
from shared.models.hardware import apple_memory, main_memory, nvidia_memory

GB = 10**9


@dataclass(frozen=True)
class Machine:
    memory: int
    cores: int
    # The memory of the GPU that will run the model.
    gpu: int = 0


@dataclass(frozen=True)
class Starter:
    setting: str
    # To hold it whole with its context. A card sold with 8 GB reports a little less, hence the odd figures.
    gpu: float = 0
    # Without a GPU: the memory, and the cores below which it is too slow to work with.
    memory: int = 0
    cores: int = 0
    licence: str = "Apache-2.0"

    def suits(self, machine: Machine) -> bool:
        if machine.gpu:
            return machine.gpu >= self.gpu
        return machine.memory >= self.memory and machine.cores >= self.cores


STARTERS = (
    Starter("Qwen/Qwen2.5-Coder-7B-Instruct-GGUF:Q4_K_M", gpu=7.5 * GB, memory=15 * GB, cores=16),
    Starter("unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M", gpu=5.9 * GB, memory=11 * GB, cores=4),
    Starter("ggml-org/SmolLM3-3B-GGUF:Q4_K_M"),
    # The same, for a mirror that has only its weights. Q4_0 takes seconds to make, and Q4_K_M minutes.
    Starter("HuggingFaceTB/SmolLM3-3B:Q4_0"),
)


def this_machine(*, built_in: bool) -> Machine:
    card = 0 if built_in or nvidia_memory() < SMALLEST_CARD else nvidia_memory()
    return Machine(memory=main_memory(), cores=os.process_cpu_count() or 1, gpu=apple_memory() or card)


def starters_for(machine: Machine) -> list[Starter]:
    return [starter for starter in STARTERS if starter.suits(machine)]
