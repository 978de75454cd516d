import pytest
from hypothesis import given
from hypothesis import strategies as st

from client.setup.weights import model_files
from shared.errors import InvalidInput

SPLIT = ["m-q4_k_m-00001-of-00002.gguf", "m-q4_k_m-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("names", "build", "chosen"),
    [
        ([*SPLIT, "m-q4_k_m.gguf", "m-q8_0.gguf"], "", ["m-q4_k_m.gguf"]),
        (["m-q4_k_m.gguf", "m-q8_0.gguf"], "Q8_0", ["m-q8_0.gguf"]),
        (["m-BF16.gguf", "m-F16.gguf", "mmproj-F16.gguf"], "f16", ["m-F16.gguf"]),
        ([*SPLIT, "m-q8_0.gguf"], "", SPLIT),
        (SPLIT, SPLIT[0], SPLIT),
        (["model.safetensors", "config.json"], "Q4_0", ["model.safetensors", "config.json"]),
        (["only.gguf", "README.md"], "", ["only.gguf"]),
        (["model.safetensors", "config.json", "model.bin"], "", ["model.safetensors", "config.json"]),
    ],
)
def test_the_files_of_one_model_are_chosen(names, build, chosen):
    assert model_files(names, "acme/m", build) == chosen


@pytest.mark.parametrize(
    ("names", "build", "advice"),
    [
        (["a-q2_k.gguf", "a-q3_k.gguf"], "", "It has a-q2_k.gguf, a-q3_k.gguf"),
        (["m-q8_0.gguf"], "Q5_0", "It has m-q8_0.gguf"),
        (SPLIT[:1], "", "no whole GGUF file"),
        (["model.safetensors"], "", "config.json"),
    ],
)
def test_no_clear_choice_is_an_error(names, build, advice):
    with pytest.raises(InvalidInput, match=advice):
        model_files(names, "acme/m", build)


pieces = st.sampled_from(["model", "q8_0", "-", "/", ".gguf", ".safetensors", "config.json", "(", "*"])
file_names = st.lists(pieces, min_size=1, max_size=4).map("".join)


@given(st.lists(file_names, unique=True), st.just("") | file_names)
def test_any_listing_gives_files_of_that_listing_or_a_clear_error(names, build):
    try:
        chosen = model_files(names, "acme/m", build)
    except InvalidInput:
        return
    assert set(chosen) <= set(names)
    assert chosen == model_files(names[::-1], "acme/m", build)
    assert len(chosen) == 1 or not any(name.endswith(".gguf") for name in chosen)
