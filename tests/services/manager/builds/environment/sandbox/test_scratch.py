import os
import subprocess

from services.manager.builds.environment.sandbox.scratch import read_plain, scratch_folder


async def test_only_plain_files_are_read_back(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    async with scratch_folder() as scratch:
        project = scratch.project
        (project / "plain").write_text("é")
        (project / "link").symlink_to(tmp_path / "secret")
        (project / "folder").symlink_to(tmp_path)
        (project / "loop").symlink_to("loop")
        os.mkfifo(project / "pipe")
        for name in ("link", "folder/secret", "loop", "pipe", "absent"):
            assert read_plain(project / name) is None
        assert read_plain(project / "plain") == "é".encode()
    assert (tmp_path / "secret").exists()


async def test_locked_and_deep_folders_are_removed(tmp_path):
    tmp_path.chmod(0o500)
    async with scratch_folder() as scratch:
        (scratch.project / "locked").mkdir()
        (scratch.project / "locked" / "link").symlink_to(tmp_path)
        (scratch.project / "locked").chmod(0)
        subprocess.run(["mkdir", "-p", "d/" * 1500], cwd=scratch.project, check=True)  # noqa: ASYNC221
    assert not scratch.root.exists()
    assert tmp_path.stat().st_mode & 0o777 == 0o500
