"""The OpenAI-compatible client, against a real llama-server and a real small model."""

import json
import shutil
import subprocess

import pytest

from shared.errors import ContextOverflow, Failed
from shared.http import local_client
from shared.models.chat import Prompt, Turn
from shared.models.choice import RoleModel
from shared.models.openai import OpenAICompatible
from shared.settings import Settings
from tests.crew import free_ports, until
from tests.needs import need
from tests.real_ollama import gguf_of, machine_with_model

QUESTION = Turn(role="user", content="What is the capital of France?")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    need(shutil.which("llama-server"), "llama-server, from llama.cpp")
    model, [port] = gguf_of(machine_with_model(tmp_path_factory)), free_ports(1)
    options = f"--port {port} --ctx-size 512 --parallel 1 --threads 1 --api-key s3cret --alias small"
    with subprocess.Popen(["llama-server", "--model", model, *options.split()]) as process:
        yield f"http://127.0.0.1:{port}/v1"
        process.kill()


@pytest.fixture
async def model(url):
    async with local_client() as http:
        model = RoleModel(OpenAICompatible(url, http, Settings(), "s3cret"), None, "llama3")

        async def is_loaded():
            return await model.status() == ("small", None)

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
