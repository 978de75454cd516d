import asyncio
import shutil

import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.compat.v0_3.conversions import to_core_agent_card
from a2a.compat.v0_3.types import AgentCard as OldCard
from a2a.helpers import get_message_text, new_data_part, new_raw_part, new_text_message
from a2a.types import TaskState
from a2a.utils import errors

from services.manager.doors.a2a import artifacts
from tests.building import DOUBLE, RIGHT, USER_TEST, Builder, fenced, planned
from tests.crew import RUDE, until
from tests.scripted_ollama import chunk, text_of


def request(text, *parts, context_id=None, task_id=None, **metadata):
    message = new_text_message(text, context_id=context_id, task_id=task_id, role=types.Role.ROLE_USER)
    message.parts.extend(parts)
    message.metadata.update(metadata)
    return types.SendMessageRequest(message=message)


def connect(crew, **config):
    return create_client(crew.url(), ClientConfig(httpx_client=crew.http, **config))


async def send(client, sent):
    return [update async for update in client.send_message(sent)]


@pytest.fixture
async def client(crew):
    return await connect(crew)


@pytest.fixture
async def builder(crew):
    builder = await Builder(crew).needs("python")
    builder.says(plan=[planned("twice.py")], code=[fenced(RIGHT)])
    return builder


async def test_the_card_names_the_skills_and_everything_needs_the_token(idle_crew):
    idle_crew.environ["HOMECREW_TOKEN"] = token = "a-long-enough-operator-token"
    crew = await idle_crew.start()
    assert (await crew.get("/.well-known/agent-card.json", headers={})).status_code == 401
    assert (await crew.post("/a2a", {}, headers={})).status_code == 401
    crew.http.headers["Authorization"] = f"Bearer {token}"
    card = await A2ACardResolver(crew.http, crew.url()).get_agent_card()
    assert [skill.id for skill in card.skills] == ["ask", "build"]
    assert card.security_schemes["token"].http_auth_security_scheme.scheme == "Bearer"
    [answer] = await send(await connect(crew, streaming=False), request("Hello"))
    assert answer.message.metadata["agent"] == "manager"


async def test_a_context_is_a_thread_and_a_repeated_message_is_answered_once(crew, client):
    crew.ollama.say("Use SQLite.")
    first = request("@navigator Which database?")
    [answer] = await send(client, first)
    assert get_message_text(answer.message) == "Use SQLite."
    assert await send(client, first) == [answer]

    context = answer.message.context_id
    [answer] = await send(client, request("Why?", context_id=context, agent="team"))
    assert get_message_text(answer.message).count("That sounds fine.") == 4
    assert "Use SQLite." in text_of(crew.ollama.chats[-1])
    thread = (await crew.get(f"/threads/{context}")).json()["messages"]
    assert [(one["to"], one["content"]) for one in thread[:2]] == [
        ("agent-qwen", "Which database?"),
        ("user", "Use SQLite."),
    ]


async def test_a_client_of_0_3_finds_the_team_asks_it_and_follows_a_build(crew, builder):
    card = to_core_agent_card(OldCard.model_validate((await crew.get("/.well-known/agent-card.json")).json()))
    assert [interface.protocol_version for interface in card.supported_interfaces] == ["0.3"]
    client = await create_client(card, ClientConfig(httpx_client=crew.http))
    [answer] = await send(client, request("@navigator Which database?"))
    assert get_message_text(answer.message) == "That sounds fine."
    *updates, last = await send(
        client, request(DOUBLE, new_data_part({"project": "app", "tests": {"test_it.py": USER_TEST}}))
    )
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    assert RIGHT in [part.text for update in updates for part in update.artifact_update.artifact.parts]

    del crew.http.headers["A2A-Version"]  # The SDK leaves it there.
    listing = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
    assert (await crew.post("/a2a?A2A-Version=1.0", listing)).json()["result"]["totalSize"] == 1
    assert "'2.0' is not supported" in (await crew.post("/a2a?A2A-Version=2.0", listing)).text


async def test_both_directions_are_moderated(crew, client):
    with pytest.raises(errors.InvalidParamsError, match="Moderation refused"):
        await send(client, request(RUDE))
    crew.ollama.say(RUDE)
    [answer] = await send(client, request("Hello", agent="agent-qwen"))
    assert answer.message.metadata["flagged"]
    assert "idiot" not in str(answer)
    assert await crew.warnings("agent-qwen") == 1


async def test_bad_requests_get_the_protocols_errors(crew, client):
    pushed = request("Hello")
    pushed.configuration.task_push_notification_config.url = crew.url()
    for sent, error, cause in [
        (request("@nobody Hello"), errors.InvalidParamsError, "agent-qwen"),
        (request("Hello", skill="dance"), errors.InvalidParamsError, "ask or build"),
        (request("Hello", skill="build"), errors.InvalidParamsError, "project"),
        (request("/build ../up Write it."), errors.InvalidParamsError, "project"),
        (request("/build app"), errors.InvalidParamsError, "say what to build"),
        (request("Hello", new_data_part({"agnet": "team"})), errors.InvalidParamsError, "agnet"),
        (request("Hello", context_id="a b"), errors.InvalidParamsError, "contextId"),
        (request(" "), errors.InvalidParamsError, "content"),
        (request("Hello", new_raw_part(b"1")), errors.ContentTypeNotSupportedError, "Send text"),
        (request("Hello", task_id="none"), errors.TaskNotFoundError, "ListTasks"),
        (pushed, errors.PushNotificationNotSupportedError, "poll"),
    ]:
        with pytest.raises(error, match=cause):
            await send(client, sent)
    assert not await crew.events()
    crew.ollama.say([{"error": "runner died"}])
    with pytest.raises(errors.InternalError, match="runner died"):
        await send(client, request("Hello"))


async def test_a_client_that_leaves_stops_the_generation(crew, client):
    crew.ollama.say([chunk("First. "), 60])
    waiting = asyncio.create_task(send(client, request("Hello")))
    await until(lambda: crew.ollama.chats)
    waiting.cancel()
    assert await until(crew.ollama.abandoned.is_set)


async def test_a_build_is_a_task_with_its_files_and_outlives_a_restart(crew, client, builder, monkeypatch):
    order = request(
        f"/build app {DOUBLE}", new_data_part({"tests": {"test_twice.py": USER_TEST}}), context_id="work"
    )
    first, *updates, last = await send(client, order)
    steps = [one.status_update.status for one in updates if one.HasField("status_update")]
    assert {step.state for step in steps} == {TaskState.TASK_STATE_WORKING}
    assert any("agent-llama3" in get_message_text(step.message) for step in steps)
    files = [one.artifact_update.artifact for one in updates if one.HasField("artifact_update")]
    assert {file.name: file.parts[0].text for file in files}["twice.py"] == RIGHT
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    assert last.status_update.metadata["build"]["restsOn"] == "user_tests"

    await crew.restart("manager")
    wanted = types.GetTaskRequest(id=first.task.id)
    task = await client.get_task(wanted)
    assert (task.context_id, task.status, list(task.artifacts)) == ("work", last.status_update.status, files)
    assert [again.task for again in await send(client, order)] == [task]
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(types.CancelTaskRequest(id=task.id))

    monkeypatch.setattr(artifacts, "INLINE_BYTES", 0)
    links = {file.name: file.parts[0].url for file in (await client.get_task(wanted)).artifacts}
    assert (await crew.http.get(links["twice.py"])).text == RIGHT
    shutil.rmtree(builder.folder())
    shutil.rmtree(crew.home / "data/builds")
    task = await client.get_task(wanted)
    assert not task.artifacts
    assert "no longer" in get_message_text(task.status.message)


async def test_an_unverified_build_fails_and_a_flagged_one_is_rejected(crew, builder):
    client = await connect(crew, streaming=False)
    [answer] = await send(client, request("Write double(n) in twice.py.", project="app"))
    assert answer.task.status.state == TaskState.TASK_STATE_FAILED
    assert answer.task.metadata["build"]["status"] == "unverified"
    assert get_message_text(answer.task.status.message).startswith("Unverified")
    assert "twice.py" in [file.name for file in answer.task.artifacts]
    [refused] = await send(client, request(RUDE, project="other"))
    assert refused.task.status.state == TaskState.TASK_STATE_REJECTED

    page = await client.list_tasks(types.ListTasksRequest(page_size=1))
    rest = await client.list_tasks(types.ListTasksRequest(page_token=page.next_page_token))
    assert [task.id for task in (*page.tasks, *rest.tasks)] == [refused.task.id, answer.task.id]
    assert (rest.total_size, rest.next_page_token, list(rest.tasks[0].artifacts)) == (2, "", [])
    failed = await client.list_tasks(types.ListTasksRequest(status=TaskState.TASK_STATE_FAILED))
    assert failed.tasks == rest.tasks


async def test_a_build_can_be_watched_and_cancelled_and_fails_if_the_manager_stops(crew, client, builder):
    builder.says(plan=[[60]], code=[[60]])
    polling = await connect(crew, streaming=False, polling=True)
    [first], [second] = [await send(polling, request(DOUBLE, project=name)) for name in ("one", "two")]
    assert second.task.status.state == TaskState.TASK_STATE_SUBMITTED
    watching = client.subscribe(types.SubscribeToTaskRequest(id=first.task.id))
    await anext(watching)
    cancelled = await client.cancel_task(types.CancelTaskRequest(id=first.task.id))
    assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
    assert [update async for update in watching][-1].status_update.status == cancelled.status

    await crew.restart("manager")
    task = await client.get_task(types.GetTaskRequest(id=second.task.id))
    assert (task.status.state, task.metadata["build"]["status"]) == (
        TaskState.TASK_STATE_FAILED,
        "interrupted",
    )
