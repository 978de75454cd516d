"""The classifier's model is downloaded only once the user has agreed."""

import os
import pty
import subprocess

import pytest

from tests.real_ollama import HOMECREW


def in_terminal(computer, arguments, answer, until):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [HOMECREW, *arguments], env=computer.environ, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        os.write(ours, answer)
        said = b""
        while until not in said:
            said += os.read(ours, 4096)
        process.terminate()
    os.close(ours)
    return said.decode()


@pytest.mark.parametrize("arguments", [["up"], ["serve", "manager"], ["models", "setup"]])
def test_no_means_that_nothing_is_downloaded_and_the_team_still_starts(computer, store, hub, arguments):
    store.models["llama3:latest"] = {}
    said = in_terminal(computer, arguments, b"n\n", b" ready")
    assert "24 MB download" in said
    assert "Download it?" in said
    assert hub.requests == []


def test_yes_downloads_it(computer, store, hub):
    store.models["llama3:latest"] = {}
    in_terminal(computer, ["models", "setup"], b"y\n", b" ready")
    assert any("MiniLM" in path for _, path in hub.requests)
