"""Claiming a service's port."""

import errno
import socket

from shared.errors import Conflict, InvalidInput
from shared.personas import Persona
from shared.settings import Settings


def listen(settings: Settings, me: Persona) -> socket.socket:
    host = settings.bind.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, me.port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {me.port} is taken, so {me.id} cannot start. Free it, or set {me.port_setting}."
            ) from error
        raise InvalidInput(
            f"{me.id} cannot listen: {error.strerror}. Check HOMECREW_BIND and {me.port_setting}."
        ) from error
