"""A pytest plugin that records the lines that each test runs, and what the failing ones held there."""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

import pytest
from homecrew_pytest import PLAN, PROJECT, name_of, plain_values, report_file

LINES, TRACES = report_file("lines"), report_file("traces")
REPORTING = ("/_pytest/_io/", "/_pytest/_code/", "/_pytest/assertion/util", "/unittest/util.py")
MONITORING = getattr(sys, "monitoring", None)
# These bound the cost of a test that loops.
MOST_STEPS, MOST_VISITS, MOST_LOOKS = 2000, 12, 30_000
# What is left of a line's weight for each later step of the test that went well.
DECAY, LEAST_WEIGHT = 0.75, 0.3
# Tests may patch these.
write_bytes, dumps = os.write, json.dumps


class Recording:
    """A step is one line of the test itself. The last steps that ran any code led to the failure."""

    def __init__(self, item: Any) -> None:
        self.name = name_of(item)
        self.is_failing = self.name in PLAN["trace"]
        self.test = (PROJECT + self.name.partition("::")[0], getattr(item, "originalname", None) or item.name)
        self.step = self.looks = 0
        self.visits: Counter[tuple[str, int]] = Counter()
        self.steps: dict[tuple[str, int], list[int]] = {}
        self.facts: dict[tuple[str, int, str, str], int] = {}
        self.calls: dict[tuple[str, int], str] = {}
        self.first_lines: dict[CodeType, int] = {}

    def on_line(self, frame: FrameType, line: int) -> bool:
        """Whether this line is worth hearing of again in this step."""
        code = frame.f_code
        if not code.co_filename.startswith(PROJECT):
            return False
        if self.is_failing and (code.co_filename, code.co_name) == self.test and self.step < MOST_STEPS:
            self.step += 1
            self.visits.clear()
            if MONITORING:
                MONITORING.restart_events()
            return True
        place = (code.co_filename[len(PROJECT) :], line)
        if not self.visits[place]:
            if any(p in f.f_code.co_filename for f, _ in traceback.walk_stack(frame) for p in REPORTING):
                return True
            if place not in self.steps:  # At once, so that a test which never ends has its lines too.
                write_bytes(LINES, f"{self.name}\t{place[0]}\t{line}\n".encode())
            self.steps.setdefault(place, []).append(self.step)
        self.visits[place] += 1
        if not self.is_failing or code.co_filename == self.test[0] or self.visits[place] > MOST_VISITS:
            return False
        if self.looks < MOST_LOOKS or self.visits[place] == 1:
            self.looks += 1
            self.look(frame, place)
        return True

    def look(self, frame: FrameType, place: tuple[str, int]) -> None:
        code = frame.f_code
        if code.co_name.startswith("<"):
            return
        variables = dict(frame.f_locals)
        if self.first_lines.setdefault(code, place[1]) == place[1]:
            self.calls[place[0], code.co_firstlineno] = plain_values(variables)
        with suppress(KeyError, AttributeError):
            fields = object.__getattribute__(variables["self"], "__dict__")
            variables.update({f"self.{name}": value for name, value in fields.items()})
        for name, value in variables.items():
            if state := state_of(value):
                self.facts[(*place, name, state)] = self.step

    def summary(self) -> dict[str, Any]:
        ran = {
            step
            for place, steps in self.steps.items()
            if PROJECT + place[0] != self.test[0]
            for step in steps
        }
        age = {step: number for number, step in enumerate(sorted(ran, reverse=True))}
        lines = [
            # A line that many steps ran without harm is less likely to be wrong.
            (*place, max(LEAST_WEIGHT, DECAY ** min(age.get(steps[-1], 0), 9) / min(len(steps), 9) ** 0.1))
            for place, steps in self.steps.items()
        ]
        facts = [fact for fact, step in self.facts.items() if age.get(step, 0) < 3]
        calls = [(*place, text) for place, text in self.calls.items() if text]
        return {"id": self.name, "lines": lines, "facts": facts, "calls": calls}


def state_of(value: object) -> str:
    """The cases that code most often forgets. Only built-in types are asked, which run none of the project's code."""
    if value is None:
        return "none"
    if type(value) in (int, float):
        assert isinstance(value, (int, float))
        return "negative" if value < 0 else "zero" if value == 0 else ""
    return "empty" if type(value) in (str, bytes, list, tuple, dict, set) and not value else ""


def pytest_configure() -> None:
    if MONITORING:
        MONITORING.use_tool_id(4, "homecrew")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    recording = Recording(item)

    def on_line(_: CodeType, line: int) -> object:
        return None if recording.on_line(sys._getframe(1), line) else MONITORING and MONITORING.DISABLE

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            recording.on_line(frame, frame.f_lineno)
        return trace if frame.f_code.co_filename.startswith(PROJECT) else None

    if MONITORING:
        MONITORING.register_callback(4, MONITORING.events.LINE, on_line)
        MONITORING.restart_events()
        MONITORING.set_events(4, MONITORING.events.LINE)
    else:
        sys.settrace(trace)
    yield
    MONITORING.set_events(4, 0) if MONITORING else sys.settrace(None)
    if recording.is_failing:
        write_bytes(TRACES, f"{dumps(recording.summary())}\n".encode())
