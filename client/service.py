"""Running one member of the team in this process."""

import importlib
import os
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

from shared.errors import HomecrewError
from shared.personas import MANAGER, Persona, Team
from shared.settings import Settings

# Named, not imported: the command line starts the services and otherwise knows only their HTTP API.
MANAGER_APP, AGENT_APP = "services.manager.app", "services.agents.app"


def serve(settings: Settings, team: Team, member: Persona, on_ready: Callable[[], object]) -> None:
    from shared.web.server import run_service

    app = importlib.import_module(MANAGER_APP if member.id == MANAGER else AGENT_APP)
    run_service(settings, member, partial(app.running, settings, team, member), on_ready)


def serve_as_child(settings: Settings, team: Team, member: Persona, parent: Connection) -> None:
    """Tell the parent None once ready, or why starting failed."""
    os.setpgid(0, 0)  # Ctrl-C goes to the parent alone, which stops everyone in order.
    try:
        serve(settings, team, member, lambda: parent.send(None))
    except HomecrewError as error:
        parent.send(error)
