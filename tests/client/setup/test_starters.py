import pytest

from client.setup.starters import GB, Machine, starters_for
from shared.errors import NotFound, Unavailable

SMALL = "ggml-org/SmolLM3-3B-GGUF"


@pytest.mark.parametrize(
    ("machine", "first"),
    [
        (Machine(8 * GB, 8, gpu=8 * GB), "Coder-7B"),
        (Machine(64 * GB, 32, gpu=6 * GB), "Qwen3-4B"),
        (Machine(64 * GB, 32, gpu=4 * GB), "SmolLM3"),
        (Machine(16 * GB, 16), "Coder-7B"),
        (Machine(16 * GB, 8), "Qwen3-4B"),
        (Machine(64 * GB, 2), "SmolLM3"),
    ],
)
def test_the_first_starter_fits_the_gpu_or_else_the_memory_and_cores(machine, first):
    assert first in starters_for(machine)[0].setting


async def test_starters_that_are_refused_are_passed_over(computer, store, hub):
    store.models = {"nomic:latest": {"capabilities": ["embedding"]}, "gpt-oss:120b-cloud": {}}
    hub.repositories[SMALL] = {"g-Q4_K_M.gguf": b"GGUF four", "g-Q8_0.gguf": b"GGUF eight", "README.md": b"#"}
    await computer.set_up()
    weights = store.weights_of("homecrew/smollm3-3b-gguf:ggml-org-q4_k_m")
    assert weights == {"g-Q4_K_M.gguf": b"GGUF four"}
    assert f"{SMALL}:Q4_K_M (licence: Apache-2.0) is a 9 bytes download" in computer.said


async def test_no_starter_is_fetched_when_every_role_names_its_model(computer, store, hub):
    await computer.set_up(HOMECREW_MODEL="mistral")
    assert (store.models, hub.requests) == ({}, [])


async def test_with_every_starter_refused_the_error_names_other_ways(computer, store):
    with pytest.raises(NotFound, match="homecrew models pull"):
        await computer.set_up()


async def test_with_no_network_the_list_is_not_tried_through(computer, store):
    with pytest.raises(Unavailable, match="Check the network"):
        await computer.set_up(HF_ENDPOINT=f"http://127.0.0.1:{computer.environ['MANAGER_PORT']}")
    assert "cannot be had" not in computer.said
