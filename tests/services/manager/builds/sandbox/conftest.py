import textwrap

import pytest

from services.manager.builds.sandbox.confinement import Confinement, native_sandboxes
from services.manager.builds.sandbox.job import Job
from services.manager.builds.sandbox.scratch import scratch_copy
from services.manager.builds.toolchains.interpreter import PYTHON_ENV, make_environment
from shared.errors import Unavailable
from tests.needs import need


@pytest.fixture(params=native_sandboxes(), ids=lambda kind: kind.name)
async def confinement(request):
    confinement = Confinement(kinds=[request.param])
    try:
        await confinement.sandbox()
    except Unavailable as error:
        need(False, f"{request.param.name} ({error})")
    return confinement


@pytest.fixture
def run(confinement):
    """Run Python code in each kind of sandbox."""

    async def run(code, *args, seconds=30, **options):
        async with scratch_copy({"main.py": textwrap.dedent(code)}) as scratch:
            python, reads = make_environment(scratch)
            command = [python, "main.py", *map(str, args)]
            return await confinement.run(Job(command, scratch, seconds, reads, PYTHON_ENV, **options))

    return run
