import random
import shutil
from types import SimpleNamespace

import pytest

from shared.errors import Failed, NotFound, Unavailable

WEIGHTS = b"GGUF" + random.Random(1).randbytes(100_000)
NAME = "homecrew/tiny-gguf:acme"


@pytest.fixture(autouse=True)
def _one_model(computer, store, hub):
    hub.repositories["acme/tiny-GGUF"] = {"tiny-Q4_K_M.gguf": WEIGHTS, "tiny-F16.gguf": b"GGUF large"}
    computer.environ["HOMECREW_MODEL"] = "acme/tiny-GGUF"


async def test_a_repository_is_announced_imported_and_not_kept_twice(computer, store, hub):
    await computer.set_up()
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS}
    assert f"acme/tiny-GGUF is a 100.0 kB download from {hub.url}." in computer.said
    assert "Downloading: 100% of 100.0 kB\n" in computer.said
    assert computer.said.replace("\n", "").isprintable()
    assert list((computer.folder / "cache/downloads").iterdir()) == []
    hub.requests.clear()
    await computer.set_up()
    assert hub.requests == []


async def test_a_dropped_connection_goes_on_from_where_it_was(computer, store, hub):
    hub.drops = [30_000, 20_000, 10_000]
    await computer.set_up()
    assert hub.starts == [0, 30_000, 50_000, 60_000]
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS}


async def interrupt(computer, store, hub):
    hub.drops = [30_000, 0, 0]
    with pytest.raises(Unavailable, match="goes on from where it stopped"):
        await computer.set_up()
    assert store.models == {}
    hub.starts.clear()


async def test_the_next_run_continues_an_interrupted_download(computer, store, hub):
    await interrupt(computer, store, hub)
    await computer.set_up()
    assert hub.starts == [30_000]
    assert "30.0 kB is already here" in computer.said
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS}


async def test_a_server_that_ignores_ranges_still_gives_a_whole_file(computer, store, hub):
    await interrupt(computer, store, hub)
    hub.honours_ranges = False
    await computer.set_up()
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS}


async def test_a_part_of_an_older_version_is_not_continued(computer, store, hub):
    await interrupt(computer, store, hub)
    hub.repositories["acme/tiny-GGUF"]["tiny-Q4_K_M.gguf"] = WEIGHTS[::-1]
    await computer.set_up()
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS[::-1]}


async def test_a_corrupt_download_is_never_imported_and_is_fetched_afresh(computer, store, hub):
    hub.corrupts = True
    with pytest.raises(Failed, match="checksum"):
        await computer.set_up()
    assert store.models == {}
    hub.corrupts = False
    await computer.set_up()
    assert store.weights_of(NAME) == {"tiny-Q4_K_M.gguf": WEIGHTS}


async def test_a_failed_import_keeps_the_download(computer, store, hub):
    store.create_lines = [{"error": "no space left on device"}]
    with pytest.raises(Failed, match="no space left"):
        await computer.set_up()
    store.create_lines = [{"status": "success"}]
    await computer.set_up()
    assert (hub.starts, list(store.models)) == ([0], [NAME])


async def test_the_users_hugging_face_cache_is_used_and_left_alone(computer, store, hub):
    from huggingface_hub import hf_hub_download

    cached = hf_hub_download("acme/tiny-GGUF", "tiny-Q4_K_M.gguf", endpoint=hub.url, token=False)
    hub.starts.clear()
    await computer.set_up()
    assert (hub.starts, list(store.models)) == ([], [NAME])
    assert (computer.folder / cached).read_bytes() == WEIGHTS


async def test_a_full_disk_is_noticed_before_the_download(computer, hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5000))
    with pytest.raises(Failed, match=r"needs 100\.0 kB, .* has 5\.0 kB free"):
        await computer.set_up()
    assert hub.starts == []


async def test_a_named_model_that_cannot_be_had_is_not_replaced(computer, store):
    with pytest.raises(NotFound, match="homecrew models pull acme/other"):
        await computer.set_up(HOMECREW_MODEL="acme/other")
    assert store.models == {}


async def test_no_network_names_a_way_to_work_without(computer):
    with pytest.raises(Unavailable, match="local GGUF file"):
        await computer.set_up(HF_ENDPOINT=f"http://127.0.0.1:{computer.environ['MANAGER_PORT']}")
