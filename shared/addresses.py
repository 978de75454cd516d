"""Host names and URLs."""

import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def url_for(host: str, port: int, scheme: str = "http") -> str:
    """The URL that reaches a server which listens on `host`."""
    host = host.strip("[]")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def outward_host() -> str:
    """This machine's likeliest address for others."""
    import psutil

    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    found = (one for name, ones in psutil.net_if_addrs().items() if name in up for one in ones)
    hosts = (one.address for one in found if one.family == socket.AF_INET and not is_loopback(one.address))
    return next(hosts, "127.0.0.1")


def agent_url(address: str) -> str:
    """Read an agent's address, with or without its scheme."""
    address = address.strip()
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        is_plain = re.fullmatch(r"[\w.:-]+ [\w./~-]*", f"{parts.hostname or ''} {parts.path}", re.ASCII)
        if port and is_plain and parts.scheme in ("", "http", "https") and parts.username is None:
            return url_for(str(parts.hostname), port, parts.scheme or "http") + parts.path.rstrip("/")
    raise ValueError("write it as host:port or http://host:port")


def ollama_url(setting: str) -> str:
    """Read an address as Ollama's own client does. The result has no trailing `/api`."""
    scheme, has_scheme, rest = setting.strip().strip("\"'").rpartition("://")
    default_port = {"http": 80, "https": 443}.get(scheme.lower()) if has_scheme else 11434
    host_and_port, _, path = rest.partition("/")
    if host_and_port.count(":") > 1 and "[" not in host_and_port:
        host_and_port = f"[{host_and_port}]"
    try:
        parts = urlsplit(f"//{host_and_port}")
        if default_port is None or parts.username is not None or " " in host_and_port:
            raise ValueError
        base = url_for(parts.hostname or "", parts.port or default_port, scheme.lower() or "http")
    except ValueError:
        raise ValueError("write it as host, host:port or http://host:port") from None
    return base + f"/{path}".rstrip("/").removesuffix("/api")
