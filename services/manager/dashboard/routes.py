"""Serving the page and its files. They hold no data, so they need no token."""

import base64
import hashlib
import json
import re
import stat
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).resolve().with_name("static")
_IMPORT = re.compile(r'(?m)^(?:import|export) [^;]*?from "(\.[^"]+)";')


def _modules(entry: Path, found: dict[Path, None]) -> dict[Path, None]:
    """Add a module, and all that it needs before it can run."""
    if entry not in found:
        found[entry] = None
        for name in _IMPORT.findall(entry.read_text(encoding="utf-8")):
            _modules((entry.parent / name).resolve(), found)
    return found


def _with_preloads(page: str) -> str:
    """A browser finds a module's imports only once it has the module. Told of them all, it fetches them at once."""

    def addresses(entry: Path) -> list[str]:
        files = [*entry.parent.glob("*.css"), *_modules(entry, {})]
        return [f"dashboard/{file.relative_to(STATIC)}" for file in files]

    links = "".join(f'<link rel="modulepreload" href="{one}" />' for one in addresses(STATIC / "main.js"))
    views = json.dumps({entry.parent.name: addresses(entry) for entry in STATIC.glob("*/view.js")})
    return page.replace(
        "</head>", f'{links}<script type="application/json" id="views">{views}</script></head>'
    )


def _headers(page: str) -> dict[str, str]:
    """The page may run its own files and its import map, call this manager, and do nothing else."""
    [import_map] = re.findall(r'<script type="importmap">(.*?)</script>', page, re.S)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = (
        "default-src 'none'",
        f"script-src 'self' 'sha256-{digest}'",
        *(f"{kind}-src 'self'" for kind in ("style", "connect", "frame")),
        "img-src 'self' blob:",
        *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors")),
        "require-trusted-types-for 'script'",
        "trusted-types dompurify",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-DNS-Prefetch-Control": "off",
        # Checked at each use, so that the modules of two versions never mix.
        "Cache-Control": "no-cache",
    }


class _Files(StaticFiles):
    """The files are small and many, so each is read at once. Handing it to a thread takes longer."""

    def __init__(self, headers: dict[str, str]) -> None:
        super().__init__(directory=STATIC)
        self._headers = headers

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            file, facts = self.lookup_path(path)
        except OSError, ValueError:
            facts = None
        if facts and stat.S_ISREG(facts.st_mode) and scope["method"] == "GET":
            response = self.file_response(file, facts, scope)
            if response.status_code == 200:
                response = Response(Path(file).read_bytes(), headers=response.headers)
        else:
            response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        return response


def serve_dashboard(app: FastAPI) -> None:
    page = _with_preloads((STATIC / "index.html").read_text(encoding="utf-8"))
    headers = _headers(page)
    app.mount("/dashboard", _Files(headers))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> Response:
        return HTMLResponse(page, headers=headers)
