from hypothesis import given
from hypothesis import strategies as st

from services.manager.moderation.dialects import dialect_of
from shared.models.chat import Completion

DIALECTS = st.sampled_from(["llama3", "llama-guard3", "shieldgemma", "granite3-guardian"]).map(dialect_of)
WORDS = st.sampled_from(["safe", "unsafe", "Yes", "No", "un", "not", "S1", "S13", " ", "\n", ".", "**"])
LOGPROBS = st.dictionaries(WORDS, st.floats())


def read(dialect, text, logprobs=None):
    return dialect.read(Completion(text=text, model="m", first_token_logprobs=logprobs or {}))


@given(DIALECTS, st.lists(WORDS | st.text(max_size=3)).map("".join), LOGPROBS)
def test_only_the_harmful_word_alone_condemns_and_a_score_is_a_probability(dialect, text, logprobs):
    opinion = read(dialect, text, logprobs)
    if opinion and opinion.harmful:
        assert "".join(filter(str.isalpha, text.strip().split("\n")[0])).lower() == dialect.harmful
    assert opinion is None or opinion.score is None or 0 <= opinion.score <= 1


@given(
    DIALECTS, st.booleans(), st.sampled_from(["{}", " {}.\n", "**{}**", '"{}"\r\nThat is all.']), st.data()
)
def test_the_word_is_read_however_it_is_dressed(dialect, harmful, form, data):
    case = data.draw(st.sampled_from([str.lower, str.upper, str.title]))
    assert (
        read(dialect, form.format(case(dialect.harmful if harmful else dialect.harmless))).harmful is harmful
    )
