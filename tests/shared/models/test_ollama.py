import asyncio
import json

import pytest

from shared.errors import ContextOverflow, Failed, TimedOut, Unavailable
from shared.http import local_client
from shared.models.chat import Prompt, Turn
from shared.models.context import Room, context_size
from shared.models.ollama import Ollama
from shared.models.sources import source_of
from shared.settings import Settings
from tests.crew import free_ports
from tests.scripted_ollama import chunk, last_chunk

HELLO = Prompt(turns=[Turn(role="user", content="Hello")], max_tokens=50)
THINKING = [{"message": {"content": "", "thinking": "Hmm"}}, last_chunk("length")]


@pytest.fixture
async def client(ollama):
    async with local_client() as http:
        yield Ollama(ollama.url, http, Settings(silence_timeout=1))


async def test_every_request_forbids_truncation_and_keeps_one_context_size(ollama, client):
    await client.chat("tiny", HELLO)
    await client.chat("tiny", HELLO.model_copy(update={"max_tokens": 1, "tools": [{"type": "function"}]}))
    assert [(chat["truncate"], chat["shift"], chat["options"]["num_ctx"]) for chat in ollama.chats] == [
        (False, False, 4096)
    ] * 2
    assert [chat["options"]["num_predict"] for chat in ollama.chats] == [50, 1]
    assert "tools" not in ollama.chats[1]


async def test_a_slow_steady_stream_finishes_and_only_silence_times_out(ollama, client):
    ollama.say([*[chunk("a"), 0.1] * 13, last_chunk()], [chunk("a"), 30])
    assert (await client.chat("tiny", HELLO)).text == "a" * 13
    with pytest.raises(TimedOut):
        await client.chat("tiny", HELLO)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("<think>Let me see.</think>\nYes.", "Yes."),
        ("Let me see.\n</think>\nYes.", "Yes."),
        ("Strip <think> and </think> tags.", "Strip <think> and </think> tags."),
        ("a\u2028b\x85c", "a\u2028b\x85c"),
    ],
)
async def test_thinking_is_kept_apart_and_all_else_is_kept(ollama, client, said, kept):
    ollama.say(said)
    assert (await client.chat("tiny", HELLO)).text == kept


async def test_pieces_are_heard_while_the_answer_is_still_being_written(ollama, client):
    heard, enough = [], asyncio.Event()

    def hear(piece):
        heard.append(piece)
        enough.set()

    ollama.say([*map(chunk, ["<th", "ink>Hmm</think>", "\n", "One"]), enough, chunk(" two"), last_chunk()])
    assert (await client.chat("tiny", HELLO, hear)).text == "One two"
    assert heard == ["One", " two"]


async def test_a_thinking_model_is_held_back_until_it_has_shown_how_it_begins(ollama, client):
    ollama.models = {name: {"capabilities": ["completion", "thinking"]} for name in ("musing", "plain")}
    musing = [*map(chunk, ["Let me", " see.\n</think>\n", "Yes", "."]), last_chunk()]
    ollama.say(musing, [chunk("Let me"), last_chunk("length")], musing, "abcd", "abcd")
    heard = []
    for name in ("musing", "musing", "plain", "plain"):
        await client.chat(name, HELLO, heard.append)
    assert heard == ["Yes", ".", "Yes", ".", "abcd", "ab", "cd"]


async def test_memory_and_writing_time_are_reported(ollama, client):
    ollama.say([chunk("Hi"), last_chunk(eval_duration=1_500_000_000)])
    assert (await client.chat("tiny", HELLO)).writing_seconds == 1.5
    assert (await client.facts("tiny")).memory == 1000 + 2 * 4096 * 131072


async def test_a_model_that_only_thinks_gets_one_more_try(ollama, client):
    ollama.say(THINKING, "Yes.", THINKING, "<think>Hmm")
    assert (await client.chat("tiny", HELLO)).text == "Yes."
    with pytest.raises(Failed, match="thinking"):
        await client.chat("tiny", HELLO)
    assert len(ollama.chats) == 4


@pytest.mark.parametrize(
    ("answer", "kind", "text"),
    [
        ([chunk(f"again {number} " * 50) for number in range(100)], Failed, "token limit"),
        ([b"<html>\n"], Failed, "does not answer as Ollama"),
        ([chunk("Wrong"), last_chunk(prompt_eval_count=4096)], ContextOverflow, "4,096 tokens"),
        ((500, "llama-server binary not found"), Failed, "Reinstall"),
        ((500, "llama-server process has terminated: cudaMalloc failed"), Failed, "Free some memory"),
        ((500, "error loading model: unknown model architecture: 'x'"), Failed, "latest Ollama"),
        ((400, json.dumps({"error": {"message": "exceeds the context size"}})), ContextOverflow, "4,096"),
        (
            (500, json.dumps({"error": {"code": 500, "message": "Bad grammar"}})),
            Failed,
            r"tiny: Bad grammar\.",
        ),
        ([chunk(), {"error": "error parsing tool call: raw='words'"}], Failed, "^tiny wrote a tool call"),
    ],
)
async def test_a_bad_answer_is_an_error(ollama, client, answer, kind, text):
    ollama.say(answer)
    with pytest.raises(kind, match=text):
        await client.chat("tiny", HELLO)


async def test_a_server_that_is_down_is_named():
    async with local_client() as http:
        with pytest.raises(Unavailable, match="OLLAMA_HOST"):
            await Ollama(f"http://127.0.0.1:{free_ports(1)[0]}", http, Settings()).installed()


def test_the_context_fits_the_model_and_the_memory():
    shape = {
        "block_count": 32,
        "embedding_length": 4096,
        "attention.head_count": 32,
        "attention.head_count_kv": 8,
    }
    info = {"general.architecture": "x", "x.context_length": 32768} | {f"x.{k}": v for k, v in shape.items()}
    assert [context_size(info, None, Room(gb * 2**30)) for gb in (4, 8, 16, 64)] == [4096, 8192, 16384, 24576]
    assert [context_size(info, wanted) for wanted in (2048, 100_000)] == [2048, 32768]
    hybrid = info | {"x.attention.head_count_kv": None}
    assert context_size(hybrid, None, Room(16 * 2**30)) == 16384
    assert context_size(info, None, Room(16 * 2**30, slots=4)) == 8192
    on_cards = [Room(64 * 2**30, card=gb * 2**30, weights=4_700_000_000) for gb in (4, 6, 8, 12)]
    assert [context_size(info, None, room) for room in on_cards] == [24576, 4096, 8192, 24576]


@pytest.mark.parametrize(
    ("setting", "kind"),
    [
        ("qwen2.5-coder:3b", "ollama"),
        ("example.org/team/model", "ollama"),
        ("Qwen/Qwen3-4B-GGUF:Q8_0", "huggingface"),
        ("https://huggingface.co/Qwen/Qwen3-4B-GGUF", "huggingface"),
        ("./folder", "path"),
        ("model.GGUF", "path"),
    ],
)
def test_what_a_model_setting_names(setting, kind):
    assert source_of(setting).kind == kind


@pytest.mark.parametrize(
    ("setting", "location"),
    [
        ("hf.co/acme/m:latest", "acme/m"),
        ("https://huggingface.co/acme/m/tree/main/", "acme/m"),
        ("https://huggingface.co/acme/m/blob/main/m-Q8_0.gguf", "acme/m:m-Q8_0.gguf"),
        ("https://huggingface.co/acme/m/resolve/main/m-Q8_0.gguf?download=true", "acme/m:m-Q8_0.gguf"),
        ("acme/m:m-Q8_0.gguf", "acme/m:m-Q8_0.gguf"),
    ],
)
def test_a_hugging_face_model_is_found_as_people_copy_its_address(setting, location):
    assert (source_of(setting).kind, source_of(setting).location) == ("huggingface", location)


async def test_every_role_on_one_model_asks_for_it_in_the_same_way(idle_crew):
    """Any difference in these would make Ollama load the model again."""
    del idle_crew.environ["HOMECREW_JUDGE_MODEL"]
    crew = await idle_crew.start()
    await crew.send(to="team", summary=True)
    loading = ("num_ctx", "num_thread", "num_batch", "num_gpu")
    assert len({chat["options"]["num_predict"] for chat in crew.ollama.chats}) > 1
    assert {tuple(map(chat["options"].get, loading)) for chat in crew.ollama.chats} == {
        (4096, None, None, None)
    }
