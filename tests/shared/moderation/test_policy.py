from pathlib import Path

import pytest

from shared.errors import InvalidInput
from shared.moderation.policy import Policy, load_policy
from shared.settings import Settings

EXAMPLE = Path(__file__).parents[3] / "policy.example.toml"


def load(home, text):
    (home / "policy.toml").write_text(text, encoding="utf-8")
    return load_policy(Settings(home=home))


def test_no_file_means_the_defaults(tmp_path):
    assert load_policy(Settings(home=tmp_path)) == Policy()


def test_the_example_states_the_defaults(tmp_path):
    policy = load(tmp_path, EXAMPLE.read_text())
    assert set(policy.categories.values()) == {"block"}
    assert policy.model_copy(update={"categories": {}}) == Policy()


def test_an_agents_limit_wins_over_the_teams_and_that_over_the_personas(tmp_path):
    policy = load(tmp_path, "[strikes]\nlimit = 2\n[strikes.agents]\nagent-qwen = 5")
    assert [policy.strike_limit(agent, 3) for agent in ("agent-qwen", "agent-phi3")] == [5, 2]
    assert Policy().strike_limit("agent-qwen", 3) == 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[words]\nblok = []", "words.blok"),
        ('[words]\nblock = "frak"', "words.block"),
        ('[words]\nallow = [" "]', "words.allow"),
        ('[categories]\nswearing = "allow"', "swearing"),
        ("[thresholds]\njudge_flag = 90", "judge_flag"),
        ("[thresholds]\nclassifier_flag = 0.1", "classifier_review"),
        ("[strikes]\nlimit = 0", "strikes.limit"),
        ("[strikes.agents]\nagent-qwem = 5", "agent-qwem"),
        ("[words", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    with pytest.raises(InvalidInput, match=rf"policy\.toml.*{named}"):
        load(tmp_path, text)


def test_keywords_are_read_in_any_case_and_agents_by_any_of_their_names(tmp_path):
    policy = load(tmp_path, '[categories]\nHate = "Review "\n[strikes.agents]\nCodeCrafter = 5')
    assert (policy.categories, policy.strike_limit("agent-llama3", 3)) == ({"hate": "review"}, 5)
