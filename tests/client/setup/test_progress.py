import io

import pytest
from rich.console import Console

from client.setup.progress import Reporter
from shared.errors import HomecrewError


class Keyboard(io.StringIO):
    def isatty(self):
        return True


def announce(monkeypatch, typed, *, terminal=True, assume_yes=False):
    monkeypatch.setattr("sys.stdin", Keyboard(typed))
    console = Console(file=io.StringIO(), force_terminal=terminal)
    Reporter(console, assume_yes).announce_download("It is 2 GB.")
    return console.file.getvalue()


@pytest.mark.parametrize("typed", ["y\n", "\n", "what?\nY\n"])
def test_a_terminal_is_asked_first(monkeypatch, typed):
    assert "Download it?" in announce(monkeypatch, typed)


@pytest.mark.parametrize("typed", ["n\n", ""])
def test_no_and_the_end_of_input_download_nothing(monkeypatch, typed):
    with pytest.raises(HomecrewError, match="Nothing was downloaded"):
        announce(monkeypatch, typed)


@pytest.mark.parametrize("how", [{"terminal": False}, {"assume_yes": True}])
def test_a_pipe_and_yes_are_told_and_not_asked(monkeypatch, how):
    assert announce(monkeypatch, "n\n", **how) == "It is 2 GB.\n"


def test_a_pipe_gets_ten_plain_lines_however_many_pieces_arrive():
    console = Console(file=io.StringIO(), force_terminal=False)
    with Reporter(console).transfer("[red]\x1b[2J") as show:
        for done in range(1001):
            show(done, 1000)
    assert console.file.getvalue().splitlines() == [f"[red]\\x1b[2J: {n}0% of 1.0 kB" for n in range(1, 11)]
