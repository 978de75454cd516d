import os
import subprocess

import pytest

from services.manager.builds.sandbox.scratch import Leftovers, scratch_copy
from shared.errors import InvalidInput, Unavailable


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "", "a//b", "a\0"])
async def test_a_name_that_leaves_the_project_is_refused(name):
    with pytest.raises(InvalidInput, match="not a file in the project"):
        async with scratch_copy({name: ""}):
            pass


async def test_a_name_used_for_a_file_and_a_folder_is_named():
    with pytest.raises(Unavailable, match="a/b"):
        async with scratch_copy({"a": "", "a/b": ""}):
            pass


async def test_only_plain_files_are_read_back(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    async with scratch_copy({"plain": "é"}) as scratch:
        project = scratch.project
        (project / "link").symlink_to(tmp_path / "secret")
        (project / "folder").symlink_to(tmp_path)
        (project / "loop").symlink_to("loop")
        os.mkfifo(project / "pipe")
        for name in ("link", "folder/secret", "loop", "pipe", "absent"):
            assert scratch.read(project / name) is None
        assert scratch.read(project / "plain") == "é".encode()
    assert (tmp_path / "secret").exists()


async def test_locked_and_deep_folders_are_removed(tmp_path):
    tmp_path.chmod(0o500)
    async with scratch_copy({"locked/file": ""}) as scratch:
        (scratch.project / "locked" / "link").symlink_to(tmp_path)
        (scratch.project / "locked").chmod(0)
        subprocess.run(["mkdir", "-p", "d/" * 1500], cwd=scratch.project, check=True)  # noqa: ASYNC221
    assert not scratch.root.exists()
    assert tmp_path.stat().st_mode & 0o777 == 0o500


async def test_only_plain_files_go_on_to_the_next_run(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    left = Leftovers()
    async with scratch_copy({"a.txt": "old", "gone.txt": ""}, left) as scratch:
        (scratch.project / "a.txt").write_text("new")
        (scratch.project / "gone.txt").unlink()
        (scratch.temp / "empty").mkdir()
        (scratch.project / "file").symlink_to(tmp_path / "secret")
        (scratch.project / "folder").symlink_to(tmp_path)
    async with scratch_copy({"a.txt": "old", "gone.txt": ""}, left) as scratch:
        assert {path.name: path.read_text() for path in scratch.project.iterdir()} == {"a.txt": "new"}
        assert (scratch.temp / "empty").is_dir()
