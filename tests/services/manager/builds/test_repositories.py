"""The promises that a build makes to the owner of a repository."""

import asyncio
import os
import stat

import pytest

from tests.building import (
    RIGHT,
    USER_TEST,
    WRONG,
    Builder,
    calling,
    fenced,
    git,
    replacing,
    repository,
    streamed,
)
from tests.crew import until
from tests.scripted_ollama import text_of
from tests.trees import put

SECRET = "hunter-two-is-my-password"
FIX = replacing("twice.py", "    return n + 2", "    return 2 * n")
SPACED = f"{WRONG}\n\ndef half(n):\n    return n / 2\n"


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop", {"twice.py": SPACED, "tests/test_twice.py": USER_TEST})


def state_of(repo):
    """Every file, and all of git's own but its objects and the team's branches."""
    files = (
        path for path in repo.rglob("*") if path.is_file() and not {"objects", "homecrew"} & set(path.parts)
    )
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def published(repo):
    return git(repo, "log", "--branches=homecrew/*", "--not", "main", "--patch")


def stored(team):
    return b"".join(path.read_bytes() for path in team.crew.home.glob("data/homecrew.db*")).decode(
        errors="replace"
    )


async def test_a_fix_is_a_branch_and_the_checkout_is_only_read_until_it_is_applied(team, repo):
    put(repo, {"twice.py": SPACED + "# stashed\n"})
    git(repo, "stash")
    put(
        repo,
        {"twice.py": SPACED + "# mine, not committed\n", "staged.txt": "staged", "notes.txt": "untracked"},
    )
    git(repo, "add", "staged.txt")
    before = state_of(repo)
    team.says(code=[FIX], review=["APPROVED\nInvalid input is rejected."])
    build = await team.work_on(repo)

    assert (build["status"], build["restsOn"], build["usage"]["turns"]) == ("verified", "user_tests", 2)
    assert (build["branch"], build["changed"]) == ("homecrew/make-test-double-pass", ["twice.py"])
    assert state_of(repo) == before
    assert git(repo, "diff", "--numstat", "main", build["branch"]) == "1\t1\ttwice.py\n"
    assert "+    return 2 * n" in text_of(team.asked["review"][0])
    assert [check["ok"] for check in build["checks"] if check["kind"] == "review"] == [True]
    git(repo, "apply", "--check", stdin=await team.patch(build))

    assert (await team.crew.post(f"/builds/{build['id']}/apply")).json()["applied"]
    assert (repo / "twice.py").read_text() == SPACED.replace("n + 2", "2 * n") + "# mine, not committed\n"
    assert not (await team.crew.post(f"/builds/{build['id'][:8]}/undo")).json()["applied"]
    assert state_of(repo) == before
    assert (await team.crew.post(f"/builds/{build['id']}/undo")).status_code == 409


async def test_an_edit_saved_during_a_build_survives_and_a_conflict_changes_nothing(team, repo):
    both = FIX + fenced("NOTE = 1\n", "note.py")
    team.says(code=[lambda _: put(repo, {"twice.py": SPACED.replace("n + 2", "n + 3")}) or both])
    build = await team.work_on(repo)
    before = state_of(repo)
    refused = await team.crew.post(f"/builds/{build['id']}/apply")
    assert (refused.status_code, "in: twice.py." in refused.json()["error"]) == (409, True)
    assert state_of(repo) == before
    put(repo, {"twice.py": SPACED + "# saved meanwhile\n"})
    await team.crew.post(f"/builds/{build['id']}/apply")
    assert (repo / "twice.py").read_text() == SPACED.replace("n + 2", "2 * n") + "# saved meanwhile\n"


async def test_a_change_to_uncommitted_lines_gets_no_branch_that_would_publish_them(team, repo):
    put(repo, {"twice.py": SPACED.replace("n + 2", "n + 3  # my draft")})
    team.says(code=[replacing("twice.py", "    return n + 3  # my draft", "    return 2 * n  # my draft")])
    build = await team.work_on(repo)
    assert (build["status"], "branch" in build, published(repo)) == ("verified", False, "")
    await team.crew.post(f"/builds/{build['id']}/apply")
    assert "2 * n  # my draft" in (repo / "twice.py").read_text()


async def test_ignored_files_and_untracked_secrets_reach_no_commit_prompt_or_record(
    team, repo, tmp_path, monkeypatch
):
    put(tmp_path, {"ignore": "local.*\n", "gitconfig": f"[core]\nexcludesFile = {tmp_path}/ignore\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    put(
        repo,
        {
            ".gitignore": "config.py\n",
            "tests/test_config.py": "import config\n\ndef test_it():\n    assert config.KEY\n",
        },
    )
    put(
        repo,
        dict.fromkeys(
            [".env.production", "id_rsa", "local.txt", "local.py", "config.py"], f"KEY = '{SECRET}'\n"
        ),
    )
    peeking = [
        calling("read_file", path="config.py"),
        calling("search", pattern="KEY ="),
        calling("list_files"),
    ]
    peeking.append(
        calling("run", command="cat config.py .env.production id_rsa local.*; cat config.py >> twice.py")
    )
    team.says(code=[peeking[0], "\n".join(peeking), fenced("KEY = 1\n", "config.py"), FIX])
    build = await team.work_on(repo)
    assert (build["status"], build["changed"]) == ("verified", ["twice.py"])
    assert [check["passed"] for check in build["checks"] if check["kind"] == "user_tests"] == [2]
    assert "Exit code" in team.prompts()
    assert SECRET not in team.prompts() + stored(team) + published(repo) + (await team.patch(build)).decode()


async def test_a_merge_in_progress_stays_and_its_markers_are_not_committed(team, repo):
    for branch, text in (("other", "theirs\n"), ("main", "ours\n")):
        git(repo, "checkout", "-qB", branch, "main")
        put(repo, {"notes.txt": text})
        git(repo, "add", "notes.txt")
        git(repo, "commit", "-qm", text)
    git(repo, "merge", "other", check=False)
    before = state_of(repo)
    team.says(code=[FIX])
    build = await team.work_on(repo)
    assert (build["status"], state_of(repo) == before, repo / ".git/MERGE_HEAD" in before) == (
        "verified",
        True,
        True,
    )
    assert git(repo, "diff", "--name-only", "main", build["branch"]) == "twice.py\n"


@pytest.mark.parametrize(
    ("start", "end"),
    [(b"\xef\xbb\xbf# \xc3\xa9", b"\r\n"), (b"# coding: latin-1 \xe9", b"\n")],
    ids=["bom-crlf", "latin-1"],
)
async def test_bytes_that_were_not_edited_do_not_change(team, tmp_path, start, end):
    code = end.join([start, b"def double(n):", b"    return n + 2", b"LAST = 1"])
    repo = tmp_path / "shop"
    put(
        repo,
        {"größe.py": code, "logo.png": b"\x89PNG\0\xff", "test_it.py": USER_TEST.replace("twice", "größe")},
    )
    (repo / "größe.py").chmod(0o755)
    (repo / "link").symlink_to("logo.png")
    team.says(code=[fenced(RIGHT, "größe.py")])
    build = await team.work_on(repository(repo, {}))
    assert git(repo, "diff", "--numstat", "--summary", "-z", "main", build["branch"]) == "1\t1\tgröße.py\0"
    await team.crew.post(f"/builds/{build['id']}/apply")
    assert (repo / "größe.py").read_bytes() == code.replace(b"n + 2", b"2 * n")
    assert (stat.S_IMODE((repo / "größe.py").stat().st_mode), (repo / "link").is_symlink()) == (0o755, True)


async def test_a_program_that_was_deleted_comes_back_as_one(team, tmp_path):
    put(repo := tmp_path / "shop", {"twice.py": WRONG, "test_it.py": USER_TEST, "old.sh": "true\n"})
    (repo / "old.sh").chmod(0o755)
    (repo / os.fsdecode(b"caf\xe9.txt")).touch()
    team.says(code=[calling("list_files"), calling("delete_file", path="old.sh"), FIX])
    build = await team.work_on(repository(repo, {}))
    for action in ("apply", "undo"):
        await team.crew.post(f"/builds/{build['id']}/{action}")
    assert (build["changed"], git(repo, "status", "--short")) == (["old.sh", "twice.py"], "")


async def test_line_ends_that_git_converts_stay_converted_on_the_branch(team, tmp_path):
    files = {
        ".gitattributes": "*.py text eol=crlf\n",
        "twice.py": SPACED.replace("\n", "\r\n"),
        "test_it.py": USER_TEST,
    }
    team.says(code=[FIX])
    build = await team.work_on(repo := repository(tmp_path / "shop", files))
    assert git(repo, "show", f"{build['branch']}:twice.py") == SPACED.replace("n + 2", "2 * n")


async def test_a_submodule_is_seen_and_left_as_it_is(team, tmp_path):
    library = repository(tmp_path / "library", {"factor.py": "FACTOR = 3\n"})
    code = "from vendor.factor import FACTOR\n\n\ndef double(n):\n    return n * FACTOR\n"
    repo = repository(tmp_path / "shop", {"twice.py": code, "test_it.py": USER_TEST})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    git(repo, "commit", "-qm", "Add the library")
    team.says(
        code=[
            fenced("FACTOR = 2\n", "vendor/factor.py"),
            replacing("twice.py", "    return n * FACTOR", "    return n * (FACTOR - 1)"),
        ]
    )
    build = await team.work_on(repo)
    assert (build["status"], git(repo, "diff", "--name-only", "main", build["branch"])) == (
        "verified",
        "twice.py\n",
    )


@pytest.mark.parametrize("is_project", [False, True])
async def test_no_hook_filter_or_monitor_of_the_repository_runs(team, tmp_path, is_project):
    files = {"twice.py": SPACED, "test_it.py": USER_TEST, ".gitattributes": "* filter=own diff=own\n"}
    repo, script = repository(team.folder() if is_project else tmp_path / "shop", files), tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    script.chmod(0o755)
    for key in (
        "filter.own.clean",
        "filter.own.smudge",
        "diff.own.textconv",
        "diff.external",
        "core.fsmonitor",
    ):
        git(repo, "config", key, str(script))
    for hook in ("reference-transaction", "post-index-change", "pre-commit", "post-checkout"):
        (repo / ".git/hooks").mkdir(exist_ok=True)
        (repo / ".git/hooks" / hook).symlink_to(script)
    os.utime(repo / ".git/index", (1, 1))  # Git must now compare each file's content.
    team.says(code=[FIX])
    build = await (team.build("", fix=True) if is_project else team.work_on(repo))
    await team.crew.post(f"/builds/{build['id']}/apply")
    assert (build["status"], "2 * n" in (repo / "twice.py").read_text()) == ("verified", True)
    assert not (tmp_path / "ran").exists()


async def test_the_repositorys_instructions_steer_style_and_its_settings_name_the_check(team, tmp_path):
    files = {
        "AGENTS.md": "Use tabs.",
        "greet.sh": "echo helo\n",
        ".homecrew/settings.toml": 'check = "sh greet.sh | grep hello"',
    }
    team.says(code=[fenced("echo hello\n", "greet.sh", "sh")])
    build = await team.work_on(repo := repository(tmp_path / "shop", files))
    assert (build["status"], "exit code" in build["summary"]) == ("verified", True)
    assert "Use tabs." in team.asked["code"][0]["messages"][0]["content"]
    put(repo, {".homecrew/settings.toml": "allow_install = true"})
    assert "allow_install" in (await team.crew.post("/builds", {"repo": str(repo)})).json()["error"]


async def test_a_caller_from_elsewhere_names_only_listed_repositories(idle_crew, repo, tmp_path):
    idle_crew.environ["HOMECREW_REPOSITORIES"] = str(
        listed := repository(tmp_path / "listed", {"twice.py": WRONG})
    )
    crew = (await Builder(await idle_crew.start()).needs("python")).crew
    elsewhere = {"Forwarded": "for=unknown"}
    answers = [
        await crew.post("/builds", {"repo": str(one)}, headers=elsewhere)
        for one in (repo, listed / "..", listed)
    ]
    assert [answer.status_code for answer in answers] == [403, 403, 202]
    message = {
        "messageId": "1",
        "role": "ROLE_USER",
        "parts": [{"text": "Fix it."}, {"data": {"repo": str(repo)}}],
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    assert "HOMECREW_REPOSITORIES" in (await crew.post("/a2a", call, headers={"A2A-Version": "1.0"})).text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"repo": "shop"}, "full path"),
        ({"repo": "/no/such/folder"}, "not a folder"),
        ({"repo": "/"}, "not a git repository"),
        ({"project": "app"}, "either project"),
        ({"fresh": True}, "never emptied"),
    ],
)
async def test_a_bad_order_for_a_repository_is_refused(team, repo, fields, cause):
    response = await team.crew.post("/builds", {"repo": str(repo)} | fields)
    assert (response.status_code, cause in response.json()["error"]) == (400, True)


async def test_what_the_user_says_meanwhile_is_in_the_next_prompt(team, repo):
    answered = asyncio.Event()
    team.says(code=[[answered, *streamed(fenced("def double(n):\n    return n\n"))], FIX])
    build_id = await team.start("", None, repo=str(repo))
    await until(lambda: team.asked["code"])
    saying = asyncio.create_task(
        team.crew.post(f"/builds/{build_id}/remarks", {"content": "Multiply, do not add."})
    )
    await asyncio.sleep(0.3)
    answered.set()
    assert ((await saying).status_code, (await team.result(build_id))["status"]) == (200, "verified")
    assert ["Multiply, do not add." in text_of(request) for request in team.asked["code"]] == [False, True]


async def test_the_change_outlives_the_commits_that_it_was_made_on(team, repo):
    team.says(code=[FIX])
    patch = await team.patch(build := await team.work_on(repo))
    (repo / ".git").rename(repo.with_name("elsewhere"))
    assert await team.patch(build) == patch != b""
