"""The signals that end a command or a service tidily."""

import signal


def stop_signals() -> list[signal.Signals]:
    """A closed terminal is one of them, except under `nohup`."""
    outlives_terminal = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if outlives_terminal else [signal.SIGHUP])]
