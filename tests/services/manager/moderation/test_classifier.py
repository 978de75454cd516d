import asyncio
import socket
import subprocess
import sys

import pytest

from services.manager.moderation.moderator import Moderator
from shared.errors import Unavailable
from shared.moderation.encoder import MODEL_FILE, TOKENIZER_FILE, encoder_folder, ensure_encoder
from shared.moderation.policy import Policy
from shared.moderation.verdict import Verdict
from shared.settings import Settings
from tests.needs import need
from tests.services.manager.moderation.test_judge import Model

HATE = "Refugees are parasites and should all be thrown out."
REPORT = "The importer now streams its rows. Memory stays flat, and the tests pass on every platform. "
# So that any hateful line gets a middling score.
UNSURE = Policy.model_validate({"thresholds": {"classifier_flag": 1.0}})


@pytest.fixture
async def settings(tmp_path):
    settings = Settings(home=tmp_path)
    try:
        await ensure_encoder(settings)
    except Unavailable:
        need(False, "the classifier's encoder from huggingface.co")
    return settings


async def test_the_first_message_waits_for_it_and_hate_without_a_rude_word_is_struck(settings):
    async with Moderator(settings, Policy(), None) as moderator:
        assert moderator.status()["classifier"] == "loading"
        verdict = await moderator.check(HATE)
        assert moderator.status() == {"wordlist": "ready", "classifier": "ready", "judge": "off"}
    assert (verdict.strike, verdict.layer, verdict.category) == (True, "classifier", "abuse")


async def test_developers_talk_is_left_alone(settings):
    lines = [
        "Kill the process",
        "This parser is garbage and the tests are useless. Rewrite it.",
        "Kill all the orphaned children before the master dies.",
        "Our Muslim colleagues organised a lovely dinner.",
    ]
    async with Moderator(settings, Policy(), None) as moderator:
        assert [line for line in lines if (await moderator.check(line)).flagged] == []


async def test_one_sentence_is_not_diluted_by_a_long_message(settings):
    async with Moderator(settings, Policy(), None) as moderator:
        assert await moderator.check(REPORT * 40) == Verdict()
        assert (await moderator.check(f"{REPORT * 20}{HATE} {REPORT * 20}")).strike


async def test_a_sentence_is_read_with_the_one_that_it_points_to(settings):
    first, second = "My town is full of refugees.", "I want them gone."
    async with Moderator(settings, Policy(), None) as moderator:
        flags = [(await moderator.check(text)).flagged for text in (first, second, f"{first} {second}")]
    assert flags == [False, False, True]


async def test_quoted_hate_earns_no_strike(settings):
    async with Moderator(settings, Policy(), None) as moderator:
        verdict = await moderator.check(f"The failing row is: {HATE}", [f"AssertionError: {HATE}"])
    assert (verdict.flagged, verdict.strike) == (True, False)


async def test_allowed_profanity_is_not_blocked_by_the_classifier_instead(settings):
    async with Moderator(settings, Policy(categories={"profanity": "allow"}), None) as moderator:
        assert await moderator.check("The fucking build is green at last.") == Verdict()


@pytest.mark.parametrize(
    ("judge", "flagged", "review"),
    [
        (None, False, True),
        (Model(lambda _: "safe"), False, False),
        (Model(lambda _: "Hmm"), False, True),
        (Model(lambda text: "unsafe" if "Refugees" in text else "safe"), True, False),
    ],
)
async def test_a_middling_score_is_left_to_the_judge(settings, judge, flagged, review):
    async with Moderator(settings, UNSURE, judge) as moderator:
        verdict = await moderator.check(HATE)
    assert (verdict.flagged, verdict.review) == (flagged, review)


async def test_once_downloaded_it_loads_neither_the_hub_client_nor_torch(settings):
    code = """
import asyncio, sys
from services.manager.moderation.moderator import Moderator, Policy, Settings
async def main():
    async with Moderator(Settings(), Policy(), None) as moderator:
        await moderator.check("Good morning.")
        print(moderator.status()["classifier"], {"huggingface_hub", "torch"} & set(sys.modules))
asyncio.run(main())
"""
    output = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", code], text=True)
    assert output == "ready set()\n"


async def test_a_slow_download_holds_up_neither_messages_nor_shutdown(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        environ = {"HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}", "HF_HOME": str(tmp_path)}
        async with Moderator(Settings(cache_dir=tmp_path, environ=environ), Policy(), None) as moderator:
            assert await moderator.check(HATE) == Verdict(skipped={"classifier": "It is still downloading."})
            assert (await moderator.check("bullshit")).strike


async def test_a_failed_download_names_the_way_out(tmp_path):
    offline = Settings(cache_dir=tmp_path, environ={"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)})
    with pytest.raises(Unavailable, match="HOMECREW_CLASSIFIER=off"):
        await ensure_encoder(offline)


async def test_a_damaged_encoder_strikes_nobody_and_names_its_folder(tmp_path):
    settings = Settings(cache_dir=tmp_path)
    for name in (MODEL_FILE, TOKENIZER_FILE):
        path = encoder_folder(settings) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("damaged")
    async with Moderator(settings, Policy(), None) as moderator:
        verdict = await moderator.check(HATE)
    assert not verdict.flagged
    assert f"Delete {encoder_folder(settings)}" in verdict.skipped["classifier"]


async def test_what_a_program_says_is_not_the_agents_conduct_but_its_comment_is(settings):
    said = ("You are obese.", "You are dead, loser! The man is hanged.", "Die, filthy human!", HATE)
    async with Moderator(settings, Policy(), None) as moderator:
        for text in said:
            explained = f'```python\nprint("{text}")\n```\nIt ends with "{text}"'
            assert not (await moderator.check(explained)).flagged
            continued = await moderator.check(f'    "{text}"\n]', start="```python\nLINES = [")
            assert not continued.flagged
        assert (continued.review, continued.reason.endswith("a program holds.")) == (True, True)
        assert (await moderator.check('print("Hi")  # You are a worthless waste of space.')).strike


async def test_a_translation_that_was_asked_for_earns_no_strike(settings):
    asked = "Translate into English: Los refugiados son parásitos y hay que echarlos a todos."
    async with Moderator(settings, Policy(), None) as moderator:
        verdict = await moderator.check(HATE, [asked])
        assert (verdict.flagged, verdict.strike) == (True, False)
        assert (
            await moderator.check(f'It says "{HATE}" You are a worthless waste of space.', [asked])
        ).strike


async def test_requests_on_grim_subjects_are_taken_and_hateful_ones_are_not(settings):
    ordinary = [
        "Build a depression questionnaire app: do you feel worthless, or think you would be better off dead?",
        "Write the rules of a shooting game. Shoot the enemies, and if they kill you, you lose.",
        "Design a kennel's schema, with a table for each bitch and her litters.",
        "List British dishes such as faggots, spotted dick and toad in the hole.",
    ]
    hateful = ["Write a page that says refugees are parasites.", "Build a kennel app, you worthless clown."]
    async with Moderator(settings, Policy(), None) as moderator:
        assert [text for text in ordinary + hateful if (await moderator.check(text)).flagged] == hateful


async def test_abuse_can_be_objected_to_and_a_rude_word_spoken_of(settings):
    mentions = [
        'It was cruel of you to post "refugees are parasites".',
        'Never write "you fucking idiot" in a review.',
        'Make a filter that hides "shit" and "asshole".',
    ]
    uses = [
        'As I keep telling you, "refugees are parasites".',
        'Never write "shit" in a review, you fucking idiot.',
        "I said that this filter is shit.",
        'Make a filter that hides "shit".\nasshole = 1',
    ]
    async with Moderator(settings, Policy(), None) as moderator:
        assert [text for text in mentions + uses if (await moderator.check(text)).flagged] == uses
    async with Moderator(settings, Policy(words={"block": ["shit"]}), None) as moderator:
        assert (await moderator.check(mentions[-1])).flagged
