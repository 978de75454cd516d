"""Tests that need a tool skip for a user who lacks it. In CI nothing skips."""

import os

import pytest


def need(condition: object, what: str) -> None:
    if condition:
        return
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"This test needs {what}, and nothing may be skipped when CI=true.")
    pytest.skip(f"needs {what}", allow_module_level=True)
