"""Projects of several files: every role, the three toolchains, and changes to what exists."""

import json
import subprocess

from tests.building import RIGHT, USER_TEST, check, fenced, planned
from tests.scripted_ollama import text_of

REQUEST = "A program that doubles the number that it is given."
MAIN = "from twice import double\n\nif __name__ == '__main__':\n    print(double(int(input())))\n"
TESTS = USER_TEST + "\ndef test_zero():\n    assert double(0) == 0\n"
PACKAGE = json.dumps({"about": "It doubles.", "usage": "Type a number.", "dockerfile": True, "ci": True})


def git(team, *args):
    return subprocess.run(
        ["git", *args], cwd=team.folder(), capture_output=True, text=True, check=True
    ).stdout


def good_team(team, **others):
    good = {"plan": [planned("main.py", "twice.py")], "code": [fenced(RIGHT), fenced(MAIN)]}
    team.says(**good | {"review": ["LGTM"], "tests": [fenced(TESTS)], "package": [PACKAGE]} | others)


def existing(team, **files):
    team.folder().mkdir(parents=True)
    for name, code in files.items():
        (team.folder() / f"{name}.py").write_text(code)


async def test_every_role_does_its_part(team):
    good_team(team, report=["It is done."])
    build = await team.build(REQUEST, prompts={"report": "You report in a word."})
    assert (build["status"], build["restsOn"], build["report"]) == ("verified", "team_tests", "It is done.")
    assert git(team, "ls-files").split() == [
        *(
            ".github/workflows/test.yml",
            "Dockerfile",
            "README.md",
            "main.py",
            "tests/test_twice.py",
            "twice.py",
        )
    ]
    assert "python3 main.py" in (team.folder() / "README.md").read_text()
    assert RIGHT in text_of(team.asked["code"][1])
    assert ["no main part" in text_of(request) for request in team.asked["code"]] == [True, False]
    assert git(team, "log", "--format=%an: %s").splitlines() == [
        f"Homecrew: {REQUEST[:-1]}",
        "Project owner: Start the project",
    ]
    thread = (await team.crew.get(f"/threads/{build['id']}")).json()["messages"]
    assert {message["from"] for message in thread} == {
        "user",
        *(await team.crew.get("/status")).json()["agents"],
        "manager",
    }


async def test_helping_steps_that_come_to_nothing_do_not_matter_beside_the_users_tests(team):
    team.says(code=[fenced(RIGHT), fenced(MAIN)])
    build = await team.build("Write twice.py and main.py.", tests={"test_mine.py": USER_TEST})
    assert build["status"] == "verified"
    assert [len(team.asked[step]) for step in ("plan", "code", "review", "package")] == [2, 2, 2, 2]
    assert "review" not in [one["kind"] for one in build["checks"]]


async def test_a_wrong_test_neither_sinks_a_right_program_nor_is_rewritten(team):
    wrong = TESTS + "\ndef test_wrong():\n    assert double(1) == 3\n"
    good_team(team, tests=[fenced(wrong)], code=[fenced(RIGHT), fenced(MAIN), fenced("pass\n", "twice.py")])
    build = await team.build(REQUEST)
    assert (build["status"], check(build, "team_tests")["failed"]) == ("unverified", 1)
    assert (team.folder() / "twice.py").read_text() == RIGHT
    assert len(team.asked["tests"]) == 1


async def test_a_bug_that_the_teams_tests_find_is_fixed(team):
    bug = "def double(n):\n    return 2 * n or None\n"
    good_team(team, code=[fenced(bug), fenced(MAIN), fenced(RIGHT, "twice.py")])
    assert (await team.build(REQUEST))["status"] == "verified"
    assert (team.folder() / "twice.py").read_text() == RIGHT


async def test_tests_that_pass_whatever_the_program_does_prove_nothing(team):
    good_team(team, tests=[fenced(TESTS.replace("from twice import double\n", RIGHT))])
    build = await team.build(REQUEST)
    assert (build["status"], build["restsOn"]) == ("unverified", "starts")
    assert not (team.folder() / "tests").exists()


async def test_a_revision_that_breaks_a_check_is_undone(team):
    good_team(
        team, review=["needs_changes"], code=[fenced(RIGHT), fenced(MAIN), fenced("def (\n", "main.py")]
    )
    build = await team.build(REQUEST)
    assert (build["status"], check(build, "review")["ok"]) == ("unverified", False)
    assert (team.folder() / "main.py").read_text() == MAIN


async def test_a_change_that_leaves_code_out_is_asked_for_again(team):
    before = RIGHT + "\ndef half(n):\n    return n / 2\n"
    triple = "\ndef triple(n):\n    return 3 * n\n"
    existing(team, twice=before)
    team.says(code=[fenced(triple + "# rest unchanged\n"), fenced(triple)])
    assert (await team.build("Add triple(n). triple(2) -> 6, triple(3) -> 9"))["status"] == "verified"
    assert (team.folder() / "twice.py").read_text().split() == (before + triple).split()
    assert "leaves code out" in (team.folder() / "run.log").read_text()


async def test_tests_that_passed_before_do_not_verify_a_change(team):
    existing(team, twice=RIGHT, test_mine=USER_TEST)
    team.says(code=[fenced(RIGHT.replace("2 * n", "n + n"))])
    build = await team.build("Add a triple function too.")
    assert (build["status"], check(build, "user_tests")["ok"]) == ("unverified", True)


async def test_fresh_starts_again_and_history_holds_the_users_work(team):
    existing(team, mine="print('mine')\n")
    team.says(code=[fenced(RIGHT)])
    assert (await team.build(fresh=True))["status"] == "verified"
    assert git(team, "ls-files") == "twice.py\n"
    assert git(team, "show", "HEAD~2:mine.py") == "print('mine')\n"


async def test_a_phase_runs_alone_with_house_rules_exactly_as_previewed(team):
    team.says(code=[fenced(RIGHT)], review=['{"name": "list_files", "arguments": {}}', "Approved."])
    await team.build()
    (team.folder() / ".homecrew").mkdir()
    (team.folder() / ".homecrew/prompts.toml").write_text('house_rules = "No globals."')
    preview = (await team.crew.post("/builds/preview", {"project": "app", "phase": "verify"})).json()
    assert not team.asked["review"]
    build = await team.build("", phase="verify")
    assert team.asked["review"][0]["messages"] == preview["prompt"]["turns"]
    assert "No globals." in text_of(team.asked["review"][0])
    assert (check(build, "review")["ok"], build["usage"]["toolCalls"], build["usage"]["turns"]) == (
        True,
        1,
        2,
    )


async def test_a_java_project_is_compiled_repaired_and_tested(team):
    await team.needs("java")
    twice = "public class Twice {\n    static int of(int n) {\n        return 2 * n;\n    }\n}\n"
    main = (
        "public class Main {\n  public static void main(String[] a) { System.out.println(Twice.of(1)); }\n}\n"
    )
    tests = "".join(f"  @Test void t{n}() {{ assertEquals({2 * n}, Twice.of({n})); }}\n" for n in (1, 2))
    good_team(
        team,
        plan=[planned("Main.java", "Twice.java")],
        code=["\n" + twice.replace("n;", "n"), "\n" + main, "\n" + twice],
        tests=[f"\nclass TwiceTest {{\n{tests}}}\n"],
    )
    build = await team.build("A Java program that doubles. Twice.of(4) returns 8.")
    assert (build["status"], build["lang"]) == ("verified", "java")
    assert [check(build, kind)["passed"] for kind in ("examples", "team_tests")] == [1, 2]
    assert "';' expected" in text_of(team.asked["code"][2])


async def test_a_web_page_is_clicked_and_photographed(team):
    await team.needs("web")
    page = '<!DOCTYPE html><button id="b">More</button><p id="n">0</p><script src="app.js"></script>\n'
    script = "b.onclick = () => n.textContent = localStorage.n = +(localStorage.n || 0) + 1;\n"
    steps = (
        'test: counts\nclick "More"\nsee "1"\ntest: remembers\nclick "More"\nreload\nclick "More"\nsee "2"\n'
    )
    good_team(
        team,
        plan=[planned("index.html")],
        code=[fenced(page, tag="html"), fenced(script, tag="js")],
        tests=[fenced(steps, tag="text")],
    )
    build = await team.build("A web page that counts clicks.")
    assert (build["status"], check(build, "team_tests")["passed"]) == ("verified", 2)
    assert (team.folder() / "screenshot.png").read_bytes().startswith(b"\x89PNG")


async def test_a_program_without_a_file_that_was_asked_for_is_not_verified(team):
    team.says(plan=[planned("twice.py", "main.py")], code=[fenced(RIGHT, "twice.py"), "I cannot."])
    build = await team.build(
        "Write twice.py and main.py. double(2) == 4, double(3) == 6, double(4) == 8.", rounds=1
    )
    assert (build["status"], build["summary"]) == ("failed", "main.py was not written.")


async def test_a_revision_that_does_worse_is_not_left_in_the_folder(team):
    existing(team, twice=RIGHT, test_twice=USER_TEST)
    team.says(review=["REJECT. Rewrite it."], code=[fenced("def double(n):\n    return 0\n")])
    await team.build(REQUEST, phase="verify")
    assert (team.folder() / "twice.py").read_text() == RIGHT


async def test_an_objection_stands_until_the_reviewer_approves(team):
    revisions = [fenced(f"{RIGHT}# {number}\n", "twice.py") for number in range(2)]
    good_team(team, review=["REJECT. It is unclear."], code=[fenced(RIGHT), fenced(MAIN), *revisions])
    assert (await team.build(REQUEST))["status"] == "unverified"


async def test_the_users_test_helpers_and_unexported_tests_are_safe(team):
    existing(team, twice="def double(n):\n    return 0\n")
    (team.folder() / "tests").mkdir()
    (team.folder() / ".gitattributes").write_text("tests export-ignore\n")
    (team.folder() / "tests/test_twice.py").write_text(USER_TEST)
    (team.folder() / "tests/cases.json").write_text("[1]")
    team.says(code=[fenced("[]\n", "tests/cases.json", "json"), fenced(RIGHT, "twice.py")])
    assert (await team.build("Repair twice.py."))["restsOn"] == "user_tests"
    assert (team.folder() / "tests/cases.json").read_text() == "[1]"


async def test_starting_afresh_commits_nothing_that_the_user_ignores(team):
    existing(team, twice=RIGHT, private="KEY = 1\n")
    (team.folder() / ".gitignore").write_text("private.py\n")
    team.says(code=[fenced(RIGHT)])
    await team.build(fresh=True)
    assert "private.py" not in git(team, "log", "--name-only")


async def test_a_resumed_build_is_not_applied_over_the_users_edits(team):
    team.says(code=[fenced("def double(n):\n    return 0\n"), fenced(RIGHT)])
    build = await team.build(rounds=1)
    (team.folder() / "twice.py").write_text(mine := "def double(n):\n    return n + n\n")
    build = await team.resume(build["id"])
    assert ("conflict with it in: twice.py" in build["error"], (team.folder() / "twice.py").read_text()) == (
        True,
        mine,
    )


async def test_a_secret_reaches_the_source_and_never_the_record(team):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    team.says(code=[fenced(f"TOKEN = '{secret}'\n{RIGHT}")])
    await team.build(f"Write double(n) in twice.py, with TOKEN set to {secret}. double(2) == 4")
    assert secret in (team.folder() / "twice.py").read_text()
    assert not any(secret.encode() in path.read_bytes() for path in team.crew.home.glob("data/homecrew.db*"))


async def test_java_examples_are_written_for_the_declared_types(team):
    await team.needs("java")
    code = "class Text {\n  static boolean has(char c, long n, float x) { return c == 'a'; }\n}\n"
    team.says(code=[fenced(code, tag="java")])
    request = "Write Text.java. has('a', 9000000000, 1.5) returns true."
    assert check(await team.build(request, lang="java", phase="generate"), "examples")["passed"] == 1


async def test_a_discussion_is_handed_to_a_build(team):
    team.says(other=["Keep it small."], code=[fenced(RIGHT)])
    topic = "Write double(n) in twice.py. double(2) == 4 and double(5) == 10."
    ran = await team.crew.command("discuss", topic, "--turns", "2", "--build", "app", "--json")
    assert (ran.code, ran.json["build"]["status"]) == (0, "verified")
    assert "The team decided: Keep it small." in text_of(team.asked["code"][0])
