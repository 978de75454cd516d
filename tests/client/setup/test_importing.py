import pytest

from client.setup.importing import STAGING
from client.setup.templates import Imported, chat_format
from shared.errors import Failed, HomecrewError, InvalidInput
from shared.models.sources import source_of
from tests.client.setup.servers import gguf_file


@pytest.fixture
def gguf(computer):
    path = computer.folder / "My Modèl.gguf"
    path.write_bytes(b"GGUF one")
    computer.environ["HOMECREW_MODEL"] = str(path)
    return path


async def test_a_local_file_is_imported_again_only_when_it_changes(computer, store, gguf):
    name = source_of(str(gguf)).name
    await computer.set_up()
    await computer.set_up()
    assert computer.said.count("Installed as") == 1
    gguf.write_bytes(b"GGUF second")
    await computer.set_up()
    gguf.unlink()
    await computer.set_up()
    assert list(store.models) == [name]
    assert store.weights_of(name) == {"model.gguf": b"GGUF second"}


async def test_a_recent_ollama_runs_the_files_own_template_and_takes_a_split_model(computer, store):
    parts = {f"big-0000{number}-of-00002.gguf": gguf_file() + bytes(number) for number in (1, 2)}
    for name, content in parts.items():
        (computer.folder / name).write_bytes(content)
    with pytest.raises(InvalidInput, match="split into parts"):
        await computer.set_up(HOMECREW_MODEL=min(parts))
    store.release, store.end_token = "0.34.1", "<|unknown|>"
    await computer.set_up(HOMECREW_MODEL=min(parts))
    [(name, model)] = store.models.items()
    assert (set(model), store.weights_of(name)) == ({"model", "files"}, parts)


async def test_an_older_ollama_gets_a_template_that_turns_thinking_off(computer, store, gguf):
    gguf.write_bytes(gguf_file("{% if enable_thinking %}{% endif %}"))
    await computer.set_up()
    [model] = store.models.values()
    assert "<|im_start|>assistant\n<think>\n\n</think>\n\n" in model["template"]


@pytest.mark.parametrize("end_token", ["<|im_end|>", "<|eot_id|>"])
async def test_a_known_format_gets_its_template(computer, store, gguf, end_token):
    store.end_token = end_token
    await computer.set_up()
    [model] = store.models.values()
    assert end_token in model["template"]
    assert end_token in model["parameters"]["stop"]


async def test_a_template_that_ollama_detects_is_kept(computer, store, gguf):
    store.end_token, store.detected_template = "</s>", "[INST] {{ .Prompt }} [/INST]"
    await computer.set_up()
    [model] = store.models.values()
    assert "template" not in model


async def test_a_model_with_no_template_is_refused_and_not_left_installed(computer, store, gguf):
    store.end_token = "<|endoftext|>"
    with pytest.raises(InvalidInput, match="no chat template"):
        await computer.set_up()
    assert store.models == {}


def test_a_built_in_renderer_needs_no_template_and_phi_4_is_not_taken_for_chatml():
    assert chat_format(Imported(modelfile="FROM x\nRENDERER gemma4\n"), "gemma") == {}
    phi = {"tokenizer.ggml.tokens": ["<|im_end|>", "<|im_sep|>"], "tokenizer.ggml.eos_token_id": 0}
    with pytest.raises(InvalidInput, match="no chat template"):
        chat_format(Imported(model_info=phi), "phi")


async def test_an_import_that_ends_early_is_no_success(computer, store, gguf):
    store.create_lines = [{"status": "parsing GGUF"}]
    with pytest.raises(Failed, match="stopped before"):
        await computer.set_up()


async def test_what_a_killed_import_left_is_removed(computer, store):
    store.models = {STAGING: {}, "llama3:latest": {}}
    await computer.set_up()
    assert list(store.models) == ["llama3:latest"]


async def test_a_file_that_is_no_model_is_refused(computer, store, gguf):
    gguf.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InvalidInput, match="not a GGUF file"):
        await computer.set_up()
    assert store.blobs == {}


async def test_a_cache_that_cannot_be_written_is_one_clear_error(computer, store, gguf):
    with pytest.raises(HomecrewError, match="Check the free space and permissions"):
        await computer.set_up(HOMECREW_CACHE=str(gguf / "cache"))
