import textwrap

import pytest

from services.manager.builds.environment.drivers.interpreter import Interpreter
from services.manager.builds.environment.sandbox.confinement import Confinement, native_sandboxes
from services.manager.builds.environment.sandbox.job import Job
from services.manager.builds.environment.sandbox.scratch import scratch_folder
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

    async def run(code, *args, seconds=30, reads=(), **options):
        async with scratch_folder() as scratch:
            (scratch.project / "main.py").write_text(textwrap.dedent(code))
            python = Interpreter(scratch.root / "tools")
            command = [python.python, "main.py", *map(str, args)]
            reads = [*python.reads, python.root, *reads]
            return await confinement.run(Job(command, scratch, seconds, reads, **options))

    return run
