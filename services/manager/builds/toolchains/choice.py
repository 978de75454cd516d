"""The toolchain for each language, all behind the confinement that this machine offers."""

from contextlib import nullcontext
from pathlib import Path

from services.manager.builds.sandbox.confinement import Confinement, Turn
from services.manager.builds.toolchains.java import JavaToolchain
from services.manager.builds.toolchains.python import PythonToolchain
from services.manager.builds.toolchains.toolchain import Language, Toolchain
from services.manager.builds.toolchains.web import WebToolchain
from shared.settings import Settings


def toolchains(
    settings: Settings, confinement: Confinement | None = None, turn: Turn = nullcontext
) -> dict[Language, Toolchain]:
    """Cheap to call: nothing is looked for until it is used. Keep the result, since it remembers."""
    confinement = confinement or Confinement(private=[settings.home, Path.home(), Path(".env")], turn=turn)
    return {
        "python": PythonToolchain(confinement),
        "java": JavaToolchain(confinement, settings),
        "web": WebToolchain(confinement, settings),
    }
