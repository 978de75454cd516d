"""The OpenAI-compatible client, against a real llama-server, and the built-in engine, on a real small model."""

import json
import shutil
import subprocess

import pytest

from client.engine.server import engine_running
from shared.errors import ContextOverflow, Failed
from shared.http import local_client
from shared.models.chat import Prompt, Turn
from shared.models.choice import RoleModel
from shared.models.local import LocalModels
from shared.models.openai import OpenAICompatible
from shared.settings import Settings, load_settings
from tests.crew import free_ports, until
from tests.needs import need
from tests.real_ollama import gguf_of, machine_with_model

QUESTION = Turn(role="user", content="What is the capital of France?")


@pytest.fixture(scope="module")
def environ(tmp_path_factory):
    return machine_with_model(tmp_path_factory)


@pytest.fixture(scope="module")
def url(environ):
    need(shutil.which("llama-server"), "llama-server, from llama.cpp")
    model, [port] = gguf_of(environ), free_ports(1)
    options = (
        f"--port {port} --ctx-size 512 --parallel 4 --kv-unified --threads 1 --api-key s3cret --alias small"
    )
    with subprocess.Popen(["llama-server", "--model", model, *options.split()]) as process:
        yield f"http://127.0.0.1:{port}/v1"
        process.kill()


@pytest.fixture(params=["llama-server", "built in"])
async def model(request, url, environ):
    settings = load_settings(environ | {"HOMECREW_CONTEXT": "512"})
    async with local_client() as http, engine_running(settings):
        outside = OpenAICompatible(url, http, Settings(), "s3cret")
        model = RoleModel(
            LocalModels(http, settings) if request.param == "built in" else outside, None, "llama3"
        )

        async def is_loaded():
            name, trouble = await model.status()
            return name and not trouble

        await until(is_loaded, 120)
        yield model


def ask(*turns, max_tokens=20, **fields):
    return Prompt(turns=list(turns), max_tokens=max_tokens, temperature=0, **fields)


async def test_it_tells_its_context_size_and_that_the_model_has_no_tools(model):
    facts = await model.facts()
    assert (facts.context, facts.capabilities) == (512, ["completion"])


async def test_an_answer_streams_with_usage_and_logprobs(model):
    heard = []
    completion = await model.complete(ask(QUESTION, top_logprobs=3), heard.append)
    assert "Paris" in completion.text
    assert len(heard) > 1
    assert "".join(heard) == completion.text
    assert len(completion.first_token_logprobs) == 3
    assert min(completion.prompt_tokens, completion.reply_tokens, completion.writing_seconds) > 0


async def test_a_started_answer_is_continued_and_the_limit_is_reported(model):
    start = Turn(role="assistant", content="The capital of France is")
    completion = await model.complete(ask(QUESTION, start, max_tokens=1))
    assert (completion.text, completion.cut_off) == (" Paris", True)


async def test_samples_differ_and_each_continues_the_start(model):
    turns = [Turn(role="user", content="Write a function."), Turn(role="assistant", content="```python\ndef")]
    first = await model.complete(Prompt(turns=turns, max_tokens=12, samples=4, temperature=1.5, seed=1))
    texts = [one.text for one in (first, *first.others)]
    assert len(texts) == (await model.facts()).samples == 4
    assert len(set(texts)) > 1
    assert not any(text.startswith("```") for text in texts)
    assert 12 < first.reply_tokens <= 48


async def test_a_schema_is_obeyed(model):
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
    completion = await model.complete(ask(QUESTION, json_schema=schema | {"additionalProperties": False}))
    assert json.loads(completion.text) == {"city": "Paris"}


async def test_a_prompt_that_does_not_fit_is_refused(model):
    with pytest.raises(ContextOverflow, match="512 tokens"):
        await model.complete(ask(Turn(role="user", content="a b " * 400)))


async def test_a_wrong_key_is_named(url, model):
    async with local_client() as http:
        with pytest.raises(Failed, match="HOMECREW_SERVER_KEY"):
            await OpenAICompatible(url, http, Settings(), "wrong").chat("small", ask(QUESTION))
