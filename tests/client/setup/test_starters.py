import pytest

from client.setup.starters import GB, Machine, starters_for
from shared.errors import NotFound, Unavailable

LAST = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@pytest.mark.parametrize(
    ("machine", "first"),
    [
        (Machine(16 * GB, 8, gpu=True), "Coder-7B"),
        (Machine(16 * GB, 8, gpu=False), "Qwen3-4B"),
        (Machine(8 * GB, 8, gpu=True), "Coder-1.5B"),
        (Machine(64 * GB, 2, gpu=False), "Coder-1.5B"),
    ],
)
def test_the_list_suits_the_machine_and_ends_with_smollm(machine, first):
    starters = starters_for(machine)
    assert first in starters[0].setting
    assert starters[-1].setting == LAST


async def test_starters_that_are_refused_are_passed_over(computer, store, hub):
    store.models = {"nomic:latest": {"capabilities": ["embedding"]}, "gpt-oss:120b-cloud": {}}
    hub.repositories[LAST] = {"model.safetensors": b"weights", "config.json": b"{}", "README.md": b"#"}
    await computer.set_up()
    weights = store.weights_of("homecrew/smollm2-1.7b-instruct:huggingfacetb")
    assert weights == {"model.safetensors": b"weights", "config.json": b"{}"}
    assert f"{LAST} (licence: Apache-2.0) is a 9 bytes download" in computer.said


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
