from contextlib import AsyncExitStack

import pytest

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.sandbox.confinement import Confinement, native_sandboxes
from services.manager.builds.environment.toolchain import OTHER, TOOLCHAINS
from shared.settings import Settings
from tests.needs import need
from tests.trees import tree_of

KINDS = {kind.name: kind for kind in native_sandboxes()}
WORKING = {}
DEBIAN_MAVEN = "file:///usr/share/maven-repo"


@pytest.fixture(params=KINDS)
def each_sandbox(request):
    return request.param


@pytest.fixture
async def project(tmp_path, tmp_path_factory):
    """Opens an environment on some files, and gives it with their tree. The checkout is `tmp_path`/owner."""
    async with AsyncExitStack() as stack:

        async def project(name, files, *, kind=None, environ=(), folder=tmp_path, **options):
            cache = tmp_path_factory.getbasetemp() / "cache"
            chosen = Settings(cache_dir=cache, environ=dict(environ), maven_url=DEBIAN_MAVEN)
            environments = Environments(chosen, confinement=kind and Confinement(kinds=[KINDS[kind]]))
            toolchain = TOOLCHAINS.get(name, OTHER)
            if (name, kind) not in WORKING:
                WORKING[name, kind] = await environments.missing(toolchain)
            need(not WORKING[name, kind], f"the {name} toolchain ({WORKING[name, kind]})")
            tree = await stack.enter_async_context(tree_of(folder, files))
            opened = environments.open(toolchain, owner=folder / "owner", **options)
            return await stack.enter_async_context(opened), tree

        yield project


class AnyFiles:
    """One environment, whose methods take files in place of a tree."""

    def __init__(self, environment, tree):
        self.environment, self.tree = environment, tree

    def __getattr__(self, method):
        def call(files, *args, **options):
            encoded = {path: one if isinstance(one, bytes) else one.encode() for path, one in files.items()}
            return getattr(self.environment, method)(self.tree.with_files(encoded), *args, **options)

        return call


def new_project(name):
    @pytest.fixture(name=name)
    async def fixture(project, request):
        kind = request.getfixturevalue("each_sandbox") if "each_sandbox" in request.fixturenames else None
        return AnyFiles(*await project(name, {}, kind=kind))

    return fixture


python, java, web = map(new_project, ("python", "java", "web"))
