"""What is read from a request, and what a pair of test runs shows."""

import pytest

from services.manager.builds.assignment import Assignment
from services.manager.builds.environment.results import Case, Tested
from services.manager.builds.environment.toolchain import TOOLCHAINS
from services.manager.builds.evidence.suite import Suite
from services.manager.builds.repository.private import private_code, redactor
from shared.builds import Order
from tests.trees import put, tree_of

FILES = {"app.py": "raise ValueError('not a number')\n", "cli.py": "", "README.md": "", "CHANGELOG.md": ""}


@pytest.fixture
async def asking(tmp_path):
    async with tree_of(tmp_path, FILES) as tree:
        yield lambda request="": Assignment(Order(request=request, repo="/shop"), TOOLCHAINS["python"], tree)


def run_of(**statuses):
    ids = {name: status for status, names in statuses.items() for name in names}
    cases = [
        Case(id=name, name=name, file=name.partition("::")[0] * (".py" in name), status=one)
        for name, one in ids.items()
    ]
    return Tested(ok=False, cases=cases)


@pytest.mark.parametrize(
    ("request_", "wanted"),
    [
        ("Update README.md and CHANGELOG.md", ["README.md", "CHANGELOG.md"]),
        ("Document the --save option in README.md", ["README.md"]),
        ("Add a reader; the README must mention it", ["README.md"]),
        ("Add --csv as described in the README", []),
        ("The README says that --csv works, but it crashes", []),
        ("Fix the crash when it is run with notes.md", []),
        ("Add an option that exports the results to report.md", []),
        ("Fix the parser in app.py", []),
        ("Add parse() to app.py and call it in cli.py", ["app.py", "cli.py"]),
        ("Create export.py, like Node.js does", ["export.py"]),
    ],
)
async def test_a_file_is_wanted_only_where_the_request_asks_for_it(asking, request_, wanted):
    assert asking(request_).wanted_files == wanted


@pytest.mark.parametrize(
    ("request_", "required", "telling"),
    [
        ("", 1, 1),
        ("Get the tests to pass", 1, 1),
        ("Fix the crash", 0, 1),
        ("Add a --csv option and make sure the tests still pass", 0, 0),
        ("Add a fixed-width option", 0, 0),
        ("Look names up by DNS", 0, 1),
    ],
)
async def test_a_failing_test_counts_only_for_a_request_that_is_about_it(asking, request_, required, telling):
    suite = Suite(asking(request_), run_of(failed=["t.py::test_dns"]))
    assert (len(suite.required), len(suite.telling)) == (required, telling)


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        (["t.py"], ["t.py::a", "t.py::b"], (2, 0)),
        (["shop/a", "shop/b"], ["a_test.go::A", "b_test.go::B"], (2, 0)),
        (["t.py::a[2027-01-01 10:00]"], ["t.py::a[2027-01-01 10:05]"], (1, 0)),
        (["t.py::a[bad]"], ["t.py::a[other]"], (0, 1)),
        (["t.py"], [], (0, 1)),
    ],
)
async def test_a_failing_case_is_fixed_only_by_what_takes_its_place(asking, before, after, counts):
    found = Suite(asking(), run_of(failed=before)).compare(run_of(passed=after))
    assert (len(found.fixed), len(found.unmet)) == counts


async def test_only_what_the_visible_code_lacks_is_masked(asking, tmp_path):
    put(
        tmp_path / "owner",
        {"config.py": "KEY = 'open sesame'\nTEXT = 'not a number'\n", "build/lib/app.py": ""},
    )
    private = private_code(tmp_path / "owner", ["config.py", "build/"], TOOLCHAINS["python"].is_source, ())
    redact = await redactor(private, asking().base)
    assert (list(private), redact("open sesame is not a number")) == (
        ["config.py"],
        "[secret masked] is not a number",
    )
