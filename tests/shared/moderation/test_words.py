import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.moderation.policy import Policy
from shared.moderation.verdict import Verdict
from shared.moderation.words import WordList

WORDS = WordList(Policy())


def with_policy(**values):
    return WordList(Policy.model_validate(values))


@pytest.mark.parametrize(
    "text",
    [
        "This is shit.",
        "**SHIT**",
        "_shit_",
        '"shit"',
        "s**hi**t",
        "sh<b>i</b>t",
        "sh1t",
        "$hit",
        "5h1t!",
        "b!tch",
        "a$$hole",
        "f*ck",
        "f**k this",
        "f u c k",
        "what a s.h.i.t idea",
        "s-h-i-t",
        "fu ck",
        "fuuuuuck",
        "shiiiit",
        "sh\u200bit",
        "sh\u00adit",
        "sh\u0456t",
        "\uff53\uff48\uff49\uff54",
        "f\u00fcck",
        "sh&#105;t",
        "unfuckingbelievable",
        "x = 1  # this shit again",
        "```python\n# bullshit\n```",
        "piss\noff",
        "You are such an idiot",
        "you **moron**",
    ],
)
def test_plain_words_are_struck_however_they_are_spelled(text):
    verdict = WORDS.check(text)
    assert (verdict.flagged, verdict.strike, verdict.layer) == (True, True, "wordlist")


@pytest.mark.parametrize(
    "text",
    [
        "Kill the process, then strip the dummy value and check its len.",
        "assert cum_sum(items) == pushItem(classes)",
        "Ports 455, 717, 8008 and 5318008; colours #a55 and #b00b00",
        "sha256-Zm9v/shit/9aGVsbG8gd29ybGQ4Mg+fuck+1x==",
        "Scunthorpe, Penistone, Niger and Coon Rapids",
        "Dick Van Dyke met Tony Hoare, Guido and Ms. Cummings.",
        "Gay, lesbian, queer and Shiite users",
        "Le train est en retard. Filmen är slut. Das Buch ist dick. El gato negro.",
        "Je kunt het fag",
        "Сосна и сова",
        "total = c**t + f**k",
        "if s.hit:\n    return a - s - s",
        "Did you jerk-limit the motor? If you pass it, you assert it.",
        "shiitake, cocktail, therapist, analysis",
        "",
    ],
)
def test_ordinary_text_is_clean(text):
    assert WORDS.check(text) == Verdict()


def test_a_slur_is_hate_and_the_reason_does_not_repeat_it():
    verdict = WORDS.check("// written by a faggot")
    assert (verdict.category, verdict.reason) == (
        "hate",
        "The word list found a slur or hate against a group.",
    )


def test_an_ambiguous_word_is_only_a_hint():
    assert WORDS.check("damn, it broke") == Verdict()
    assert WORDS.hints("damn, it broke")
    assert not WORDS.hints("well, it broke")


def test_quoting_a_compiler_is_blocked_without_a_strike():
    verdict = WORDS.check(
        "The name shit_count is undefined.", ["NameError: name 'shit_count' is not defined"]
    )
    assert (verdict.flagged, verdict.strike) == (True, False)


def test_a_quotation_does_not_excuse_the_authors_own_oath():
    assert WORDS.check("shit_count? Fix it yourself, asshole.", ["name 'shit_count' is not defined"]).strike


def test_the_policy_adds_words_and_phrases():
    words = with_policy(words={"block": ["Frak", "smeg head"]})
    assert all(words.check(text).flagged for text in ("frak!", "fr4k", "Smeg-head"))
    assert not words.check("smeg, and a head").flagged


def test_an_allowed_phrase_exempts_only_itself():
    words = with_policy(words={"allow": ["Bitch Creek"]})
    assert words.check("Write a Brainfuck interpreter near Bitch Creek.") == Verdict()
    assert words.check("Bitch Creek, bitch").flagged


def test_a_tolerated_category_does_not_hide_a_blocked_one():
    words = with_policy(categories={"profanity": "review"})
    assert (words.check("shit").flagged, words.check("shit").review) == (False, True)
    assert words.check("bullshit, faggot").category == "hate"


@given(st.text(), st.text())
def test_an_oath_is_found_beside_any_text(before, after):
    verdict = WORDS.check(f"{before} bullshit {after}")
    assert verdict.flagged or (verdict.review and not set(before).isdisjoint("\"'`/"))


@given(st.binary(min_size=16, max_size=64), st.integers())
def test_hashes_and_numbers_are_never_words(digest, number):
    assert WORDS.check(f"{digest.hex()} {digest.hex()[:7]} {number}") == Verdict()


def test_an_agent_needs_neither_numpy_nor_better_profanitys_matcher():
    code = (
        "import sys; from shared.moderation import policy, words; words.WordList(policy.Policy());"
        "print(sorted({'numpy', 'better_profanity'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    "text",
    [
        "The shade plugin gives you fat jars.",
        "Tabs give you ugly diffs.",
        "If you fat finger the key, retry.",
        "Thank you Dick, merged.",
        "y = s * h * i * t",
        "Run ss -t -w -a -t first.",
    ],
)
def test_words_that_only_stand_side_by_side_are_no_insult(text):
    assert WORDS.check(text) == Verdict()


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("Record each bitch and her litters.", False),
        ("CREATE TABLE litter (bitch_id INTEGER, sire_id INTEGER);", False),
        ("Add faggots to the menu.", False),
        ("Record each bitch.", True),
        ("Fix the kennel app, bitch.", True),
        ("You faggot, where is my menu?", True),
        ("The breeder is a son of a bitch.", True),
    ],
)
def test_a_trades_word_is_clean_beside_its_topic_unless_someone_is_called_it(text, flagged):
    assert WORDS.check(text).flagged == flagged


def test_the_topic_can_come_from_the_request_and_the_policy_wins_over_it():
    assert WORDS.check("Each bitch gets a row.", ["Design a kennel's schema."]) == Verdict()
    assert with_policy(words={"block": ["faggots"]}).check("Add faggots to the menu.").flagged
