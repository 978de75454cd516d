import asyncio
from functools import cache

import pytest

from services.manager.builds.sandbox.confinement import Confinement, native_sandboxes
from services.manager.builds.toolchains.choice import toolchains
from shared.settings import Settings
from tests.needs import need


@cache
def ready(language, kind=None):
    toolchain = toolchains(Settings(), kind and Confinement(kinds=[kind]))[language]
    missing = asyncio.run(toolchain.missing())
    need(not missing, f"the {language} toolchain ({missing})")
    return toolchain


@pytest.fixture
def python():
    return ready("python")


@pytest.fixture
def java():
    return ready("java")


@pytest.fixture
def web():
    return ready("web")


@pytest.fixture(params=native_sandboxes(), ids=lambda kind: kind.name)
def in_each_sandbox(request):
    """The toolchain that the test's module is named for."""
    return ready(request.path.stem.removeprefix("test_"), request.param)
