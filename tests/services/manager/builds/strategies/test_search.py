"""Code finds the place, the model writes candidates, and the tests pick."""

from tests.building import RIGHT, USER_TEST, WRONG, fenced, git, replacing, repository
from tests.scripted_ollama import text_of

FILLER = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(1500))
CART = """from shop.prices import rounded


def total(prices):
    return rounded(sum(prices))
"""
PRICES = f"{FILLER}def rounded(amount):\n    # Whole cents.\n    cents = amount * 100\n\n    return cents // 1 / 100\n"
TESTS = """import pytest

from shop.cart import total


@pytest.fixture
def unused(): ...


def test_total(prices):
    assert total(prices) == 0.67
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/prices.py": PRICES,
    "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef prices():\n    return [0.333, 0.333]\n",
    "tests/test_cart.py": TESTS,
    "htmlcov/index.html": "<p>Coverage</p>",
}


def knowing(old, new):
    """A coder that can edit only what it is shown."""
    return lambda request: (
        replacing("shop/prices.py", old, new) if old in text_of(request) else "I cannot see it."
    )


async def test_a_fault_is_found_in_a_file_far_larger_than_the_context(team, tmp_path):
    team.says(code=[knowing("    return cents // 1 / 100", "    return round(cents) / 100")])
    build = await team.work_on(repo := repository(tmp_path / "shop", SHOP))
    assert (build["status"], build["lang"]) == ("verified", "python")
    assert git(repo, "diff", "--numstat", "main", build["branch"]) == "1\t1\tshop/prices.py\n"
    assert len(team.asked["code"]) <= 3
    assert all(
        "step_7" not in text_of(request) and "total(prices) == 0.67" in text_of(request)
        for request in team.asked["code"]
    )


async def test_the_patch_of_a_model_that_guesses_is_cut_down_and_keeps_the_comments(team, tmp_path):
    guess = "def rounded(amount):\n    return amount\n"
    untidy = "def rounded(amount):\n    cents = amount * 100\n    return round(cents) / 100\n"
    needless = untidy.replace("(amount):", "(amount: float):")
    team.says(code=[fenced(guess, "shop/prices.py"), fenced(needless, "shop/prices.py")])
    build = await team.work_on(repo := repository(tmp_path / "shop", SHOP))
    assert git(repo, "show", f"{build['branch']}:shop/prices.py") == PRICES.replace(
        "cents // 1", "round(cents)"
    )


async def test_a_docstring_is_kept_and_never_written_again(team, tmp_path):
    prices = PRICES.replace(
        "    # Whole cents.\n", '    """To whole cents.\n\n    Halves go to even.\n    """\n'
    )
    body = "\n    cents = amount * 100\n\n    return round(cents) / 100\n```"
    start = 'def rounded(amount):\n    """As described above."""'
    team.says(code=[lambda request: body if request["messages"][-1]["content"].endswith(start) else "No."])
    build = await team.work_on(repo := repository(tmp_path / "shop", SHOP | {"shop/prices.py": prices}))
    assert git(repo, "show", f"{build['branch']}:shop/prices.py") == prices.replace(
        "cents // 1", "round(cents)"
    )


async def test_faults_in_two_places_are_mended_one_after_the_other(team, tmp_path):
    files = {"twice.py": WRONG, "half.py": "def half(n):\n    return n\n", "test_twice.py": USER_TEST}
    files["test_half.py"] = "from half import half\n\ndef test_half():\n    assert half(4) == 2\n"
    team.says(code=[fenced("def half(n):\n    return n / 2\n", "half.py"), fenced(RIGHT, "twice.py")])
    build = await team.work_on(repository(tmp_path / "shop", files))
    assert (build["status"], build["changed"], build["usage"]["rounds"]) == (
        "verified",
        ["half.py", "twice.py"],
        2,
    )


async def test_an_edit_goes_to_the_file_that_it_names_and_not_to_a_namesake(team, tmp_path):
    files = {"a/utils.py": WRONG, "b/utils.py": WRONG, "test_it.py": USER_TEST.replace("twice", "b.utils")}
    team.says(code=[fenced(RIGHT, "b/utils.py")])
    assert (await team.work_on(repository(tmp_path / "shop", files)))["changed"] == ["b/utils.py"]


async def test_a_model_that_gives_the_same_wrong_answer_is_not_asked_for_long(team, tmp_path):
    team.says(code=[fenced("def double(n):\n    return n\n", "twice.py")])
    files = {"twice.py": "def double(n):\n    return 0\n", "test_it.py": USER_TEST}
    build = await team.work_on(repository(tmp_path / "shop", files))
    assert (build["status"], build["changed"], build["usage"]["turns"] <= 12) == ("failed", [], True)
