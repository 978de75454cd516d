"""Converting safetensors, with scripts in place of llama.cpp's tools. tests/test_real_model.py runs the real ones."""

import pytest

from client.engine.store import Store
from shared.errors import Failed
from tests.client.setup.servers import gguf_file

WEIGHTS = {"model.safetensors": b"weights", "config.json": b"{}", "modeling.py": b"raise SystemExit"}


@pytest.fixture
def calls(computer, hub):
    """What the tools were given. The converter's last argument and the quantiser's second are their outputs."""
    hub.repositories["acme/tiny"] = WEIGHTS
    tools, log, made = (
        computer.folder / "cache/converter",
        computer.folder / "calls",
        computer.folder / "made",
    )
    made.write_bytes(gguf_file())
    computer.environ["PATH"] += ":/usr/bin:/bin"
    computer.environ["HOMECREW_ENGINE"] = "builtin"
    converter = f'echo $(ls "$4") "$6" "$HF_HUB_OFFLINE" >>{log}; cp {made} "$8"'
    computer.install_ollama(converter, tools / "libraries/bin/python")
    computer.install_ollama(f'echo "$3" >>{log}; cp "$1" "$2"', tools / "quantizer/bin/llama-quantize")
    computer.install_ollama("", tools / "llama.cpp/convert_hf_to_gguf.py")
    return lambda: log.read_text().splitlines()


@pytest.mark.parametrize(
    ("setting", "given"),
    [
        ("acme/tiny", ["config.json model.safetensors q8_0 1"]),
        ("acme/tiny:q4_0", ["config.json model.safetensors auto 1", "Q4_0"]),
    ],
)
async def test_weights_are_converted_once_and_only_the_result_is_kept(computer, calls, setting, given):
    for _ in range(2):
        await computer.set_up(HOMECREW_MODEL=setting)
    [[path]] = Store(computer.folder / "cache").models().values()
    assert (calls(), path.read_bytes()) == (given, gguf_file())
    assert list((computer.folder / "cache/downloads").iterdir()) == []


async def test_a_failed_conversion_names_its_cause_and_keeps_the_download(computer, calls, hub):
    python = computer.folder / "cache/converter/libraries/bin/python"
    computer.install_ollama("echo 'Model Odd is not supported' >&2; exit 1", python)
    for _ in range(2):
        with pytest.raises(Failed, match=r"Cannot convert acme/tiny \(Model Odd is not supported\)"):
            await computer.set_up(HOMECREW_MODEL="acme/tiny")
    assert len(hub.starts) == 2


async def test_a_gguf_file_needs_no_tools(computer, hub):
    hub.repositories["acme/tiny"] = WEIGHTS | {"tiny-Q4_K_M.gguf": gguf_file()}
    await computer.set_up(HOMECREW_MODEL="acme/tiny")
    assert not (computer.folder / "cache/converter").exists()
    assert len(hub.starts) == 1
