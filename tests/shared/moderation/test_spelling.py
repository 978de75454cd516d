from string import ascii_letters, ascii_lowercase

from hypothesis import given
from hypothesis import strategies as st

from shared.moderation.policy import Policy
from shared.moderation.spelling import fold, respelled, squeezed, unspaced
from shared.moderation.words import WordList

WORDS = WordList(Policy())
OATHS = st.sampled_from(["shit", "bullshit", "fucking", "asshole"])
LOOK_ALIKES = dict(zip("aceiosh", "\u0430\u0441\u0435\u0456\u03bf\u0455\u04bb", strict=True))
DISGUISES = st.sampled_from(
    [
        str,
        str.upper,
        lambda letter: letter + "\u0301",
        lambda letter: letter + "\u200b",
        lambda letter: "\u00ad" + letter,
        lambda letter: chr(ord(letter) + 0xFEE0),
        lambda letter: chr(ord(letter) + 0x1D3B9),
        lambda letter: LOOK_ALIKES.get(letter, letter),
        lambda letter: f"&#{ord(letter)};",
        lambda letter: f"<b>{letter}</b>",
    ]
)


def disguised(word, data):
    """The first letter stays Latin, since a word wholly in another script is that script's own."""
    return word[0] + "".join(data.draw(DISGUISES)(letter) for letter in word[1:])


@given(st.text(ascii_lowercase, min_size=1, max_size=12), st.data())
def test_any_mix_of_disguises_folds_to_the_plain_word(word, data):
    assert fold(disguised(word, data)) == word


@given(OATHS, st.data())
def test_an_oath_is_found_under_any_mix_of_disguises(oath, data):
    assert WORDS.check(f"Well, {disguised(oath, data)} then.").flagged


@given(OATHS, st.sampled_from([" ", ".", "-", " - ", "_"]), st.integers(0, 3), st.integers(3, 30))
def test_an_oath_is_found_spaced_out_or_stretched(oath, gap, at, times):
    assert unspaced(gap.join(oath)) == [oath]
    assert WORDS.check(gap.join(oath)).flagged
    assert WORDS.check(oath[:at] + oath[at] * times + oath[at + 1 :]).flagged


@given(st.text(ascii_letters + "0123456789 \n.,!?"))
def test_plain_text_only_loses_its_capitals(text):
    assert fold(text) == text.lower()


@given(st.text("абвгдежзиклмнопрстуαβγδε你好한글שלום "))
def test_words_in_other_scripts_are_left_as_they_are(text):
    assert fold(text) == text


@given(st.text(st.characters()))
def test_any_text_folds_to_text_that_can_be_stored(text):
    folded = respelled(fold(text))
    assert folded.encode().decode() == folded
    assert squeezed(squeezed(folded)) == squeezed(folded)
