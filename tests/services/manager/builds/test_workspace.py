import subprocess

import pytest

from services.manager.builds.workspace import Workspace
from shared.errors import Conflict


def git(workspace, *args):
    return subprocess.run(
        ["git", *args], cwd=workspace.path, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture
async def workspace(tmp_path):
    workspace = Workspace(tmp_path, "shop")
    await workspace.open()
    return workspace


async def test_what_the_user_wrote_is_committed_before_it_is_overwritten_even_if_ignored(workspace):
    (workspace.path / ".gitignore").write_text("app.py\n")
    (workspace.path / "app.py").write_text("mine")
    commit = await workspace.save({"app.py": "theirs"}, "Round")
    assert git(workspace, "show", "HEAD~:app.py") == "mine"
    assert (await workspace.files(commit))["app.py"] == "theirs"


async def test_a_file_that_the_team_drops_goes_and_one_that_the_user_adds_stays(workspace):
    await workspace.save({"old.py": "1"}, "Round")
    (workspace.path / "notes.txt").write_text("mine")
    commit = await workspace.save({"new.py": "2"}, "Round")
    assert await workspace.files(commit) == {"new.py": "2", "notes.txt": "mine"}
    assert await workspace.is_the_teams("new.py", commit)
    assert not await workspace.is_the_teams("notes.txt", commit)


async def test_links_are_neither_read_nor_written_through(workspace, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.py").write_text("private")
    (workspace.path / "lib").symlink_to(tmp_path / "outside")
    assert await workspace.files(await workspace.hold()) == {}
    with pytest.raises(Conflict, match="link"):
        await workspace.save({"lib/a.py": "changed"}, "Round")
    assert (tmp_path / "outside/a.py").read_text() == "private"


async def test_a_snapshot_leaves_history_and_index_alone(workspace):
    (workspace.path / "a.py").write_text("1")
    assert await workspace.files(await workspace.snapshot()) == {"a.py": "1"}
    assert git(workspace, "status", "--short") == "?? a.py\n"


async def test_names_that_one_file_system_would_merge_are_refused(workspace, tmp_path):
    with pytest.raises(Conflict, match="case"):
        Workspace(tmp_path, "Shop").check()
