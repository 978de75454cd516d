import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import APIStatusError, BadRequestError

from services.manager.doors.chat import history
from services.manager.doors.chat.request import ChatRequest
from shared.errors import InvalidInput
from tests.crew import RUDE
from tests.scripted_ollama import text_of


def turn(role):
    return lambda content: {"role": role, "content": content}


system, user, assistant = map(turn, ("system", "user", "assistant"))


@pytest.fixture
def say(crew, openai):
    """Sends a chat, and returns it with the answer. The model numbers its answers."""
    numbers = itertools.count(1)
    crew.ollama.default = lambda request: f"Answer {next(numbers)}."

    async def say(*messages, model="agent-qwen"):
        completion = await openai.chat.completions.create(model=model, messages=messages)
        return [*messages, assistant(completion.choices[0].message.content)]

    return say


async def recorded(crew):
    """The text of each thread."""
    threads = {}
    for event in await crew.events("message"):
        if "cue" not in event["message"]:
            threads.setdefault(event["threadId"], []).append(event["message"]["content"])
    return list(threads.values())


async def test_a_resent_chat_is_recorded_once_and_its_prompt_only_grows(crew, say):
    chat = await say(system("Be terse."), user("Go on"))
    await crew.restart("manager")
    await say(*await say(*chat, user("Go on")), user("Why?"))
    await say(system("Be terse."), user("Another chat"))
    assert await recorded(crew) == [
        ["Be terse.", "Go on", "Answer 1.", "Go on", "Answer 2.", "Why?", "Answer 3."],
        ["Be terse.", "Another chat", "Answer 4."],
    ]
    second, third = (sent["messages"] for sent in crew.ollama.chats[1:3])
    assert third[:-1] == [*second, assistant("Answer 2.")]


async def test_regenerating_and_editing_make_branches_that_do_not_see_each_other(crew, say):
    chat = await say(user("One"))
    await say(*chat, user("Two"))
    again = await say(*chat, user("Two"))
    await say(*chat, user("Edited"))
    await say(user("One"), assistant("Reworded."), *again[2:], user("Three"))
    assert await recorded(crew) == [
        [
            "One",
            "Answer 1.",
            "Two",
            "Answer 2.",
            "Answer 3.",
            "Edited",
            "Answer 4.",
            "Reworded.",
            "Three",
            "Answer 5.",
        ]
    ]
    *_, regenerated, edited, last = crew.ollama.chats
    assert "Answer 2." not in text_of(regenerated)
    assert "Two" not in text_of(edited)
    assert [one["content"] for one in last["messages"] if one["role"] == "assistant"] == [
        "Reworded.",
        "Answer 3.",
    ]


async def test_a_changing_system_message_or_a_sliding_window_keeps_the_thread(crew, say):
    chat = await say(system("It is 9:00."), user("One"))
    chat = await say(system("It is 9:01."), *chat[1:], user("Two"))
    await say(*chat[3:], user("Three"))
    assert await recorded(crew) == [
        ["It is 9:00.", "One", "Answer 1.", "It is 9:01.", "Two", "Answer 2.", "Three", "Answer 3."]
    ]
    assert "9:00" not in text_of(crew.ollama.chats[1])
    assert "One" not in text_of(crew.ollama.chats[2])


async def test_chats_that_open_alike_share_no_thread_not_even_after_a_deletion(crew, say):
    examples = [user("Hi"), assistant("Hello."), user("Help me")]
    chats = [await say(system("Mine."), user("Hi")), await say(user("Hi")), await say(*examples)]
    await say(*examples)
    await say(*chats[0], user("A walrus"))
    [*_, second, _] = await crew.events("message")
    assert (await crew.call("DELETE", f"/threads/{second['threadId']}")).status_code == 200
    await say(*chats[1], user("A puffin"))
    await say(*chats[0], user("A seal"))
    assert await recorded(crew) == [
        ["Hi", "Answer 2.", "A puffin", "Answer 6."],
        ["Hi", "Hello.", "Help me", "Answer 3."],
        ["Hi", "Hello.", "Help me", "Answer 4."],
        ["Mine.", "Hi", "Answer 1.", "A seal", "Answer 7."],
    ]


async def test_chats_that_got_the_same_answer_go_on_apart(crew, say):
    crew.ollama.say("Hello.", "Hello.")
    chats = [await say(user("Hi")), await say(user("Hi"))]
    for chat, text in zip(chats, ("A walrus", "A puffin"), strict=True):
        await say(*chat, user(text))
    assert sorted(thread[2:] for thread in await recorded(crew)) == [
        ["A puffin", "Answer 2."],
        ["A walrus", "Answer 1."],
    ]


async def test_an_opening_that_failed_is_recorded_once_and_one_that_was_refused_ends_no_chat(crew, say):
    crew.ollama.say((500, "runner crashed"))
    with pytest.raises(APIStatusError, match="crashed"):
        await say(system("Mine."), user("Hi"))
    await say(user("Hi"))
    await say(system("Mine."), user("Hi"))
    with pytest.raises(BadRequestError):
        await say(user(RUDE))
    await say(*await say(user(RUDE), user("Sorry")), user("Why?"))
    mine, other, _, last = await recorded(crew)
    assert (mine, other) == (["Mine.", "Hi", "Answer 2."], ["Hi", "Answer 1."])
    assert last == ["Sorry", "Answer 3.", "Why?", "Answer 4."]


async def test_the_teams_answer_comes_back_as_its_members_words(crew, say):
    await say(*await say(user("One"), model="team"), user("Two"), model="manager")
    assert await recorded(crew) == [["One", *(f"Answer {n}." for n in range(1, 5)), "Two", "Answer 5."]]
    roles = [one["role"] for one in crew.ollama.chats[-1]["messages"]]
    assert roles.count("assistant") == 4


async def test_supplied_turns_are_moderated_each_time_and_strike_nobody(crew, say):
    for chat, place in [
        ([system(RUDE)], "the system message"),
        ([user("One"), assistant(RUDE) | {"name": "agent-qwen"}], r"messages\[1\]"),
        ([user(RUDE), assistant("Well.")], r"messages\[0\]"),
    ] * 2:
        with pytest.raises(BadRequestError, match=f"In {place}: Moderation refused"):
            await say(*chat, user("Two"))
    assert not crew.ollama.chats
    assert len(await crew.events("flag")) == 6
    assert not await crew.events("warning")


async def test_a_refused_message_that_stays_in_the_chat_is_left_out(crew, say):
    chat = await say(user("One"))
    for _ in range(2):
        with pytest.raises(BadRequestError) as refusal:
            await say(*chat, user(RUDE))
        assert refusal.value.response.json()["flagged"]
    await say(*chat, user(RUDE), assistant(""), user("Sorry"))
    assert "idiot" not in text_of(crew.ollama.chats[-1])
    assert await recorded(crew) == [
        [
            "One",
            "Answer 1.",
            *["I am sorry, but I cannot take that message. Please rephrase it."] * 2,
            "Sorry",
            "Answer 2.",
        ]
    ]


async def test_a_secret_in_the_history_reaches_no_model(crew, say):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    await say(*await say(system(f"The key is {secret}"), user(f"Use {secret}")), user("Two"))
    assert secret not in str(crew.ollama.chats) + crew.recording()
    assert len((await recorded(crew))[0]) == 5


async def test_the_oldest_turns_of_a_long_chat_are_left_out_unread(crew, say, monkeypatch):
    monkeypatch.setattr(history, "MOST_TURNS", 2)
    chat = await say(system("Be terse."), user(RUDE), assistant("A"), user("B"), assistant("C"), user("D"))
    assert "2 earlier message(s)" in chat[-1]["content"]
    assert (await recorded(crew))[0][:-1] == ["Be terse.", "B", "C", "D"]


@pytest.mark.parametrize("model", ["agent-qwen", "team"])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_system_message_that_does_not_fit_is_refused(crew, openai, model, stream):
    crew.ollama.default = lambda request: (
        (400, "the input length exceeds the context length") if "PELICAN" in text_of(request) else "Fine."
    )
    chat = [system("Answer PELICAN. " * 1500), user("One"), assistant("Two"), user("Three")]
    with pytest.raises(APIStatusError, match="system message counts") as raised:
        await openai.chat.completions.create(model=model, messages=chat, stream=stream)
    assert raised.value.status_code == 413


async def test_a_long_system_message_is_kept_and_the_history_gives_way(crew, say):
    rules = "Answer PELICAN. " * 650
    chat = await say(system(rules), user("One " * 400), assistant("Two"), user("Three"))
    assert crew.ollama.chats[-1]["messages"][0]["content"].endswith(rules.strip())
    assert "2 earlier message(s)" in chat[-1]["content"]


async def test_a_turn_that_was_too_large_does_not_end_the_chat(crew, say):
    large = user("word " * 30_000)
    with pytest.raises(APIStatusError, match=r"413.*100,000"):
        await say(large)
    assert (await say(large, user("Shorter")))[-1]["content"].startswith("Answer 1.")


async def test_half_a_character_is_refused(crew):
    half = user("A \ud83d")
    for messages in ([half], [half, user("Two")]):
        body = json.dumps({"model": "manager", "messages": messages})
        assert (await crew.call("POST", "/v1/chat/completions", content=body)).status_code == 400
    body = json.dumps({"model": "manager", "messages": [user("One")], "stop": half["content"]})
    assert (await crew.call("POST", "/v1/chat/completions", content=body)).status_code == 400


TEXTS = st.sampled_from(["", " ", "\n", "word"])
PARTS = st.lists(
    st.fixed_dictionaries({"type": st.sampled_from(["text", "file"])}, optional={"text": TEXTS}), max_size=2
)
ROLES = st.sampled_from(["system", "developer", "user", "assistant", "tool"])


@settings(max_examples=40)
@given(
    st.lists(
        st.fixed_dictionaries({"role": ROLES, "content": st.none() | TEXTS | PARTS}), min_size=1, max_size=4
    )
)
def test_any_messages_are_refused_or_end_with_the_users_words(messages):
    try:
        turns = ChatRequest(model="team", messages=messages).turns()
    except InvalidInput:
        return
    assert turns[-1].role == "user"
    assert all(one.text.strip() for one in turns)
    assert "system" not in [one.role for one in turns[1:]]
