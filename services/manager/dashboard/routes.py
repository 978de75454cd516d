"""Serving the page and its files. They hold no data, so they need no token."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).with_name("static")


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
    def __init__(self, headers: dict[str, str]) -> None:
        super().__init__(directory=STATIC)
        self._headers = headers

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        return response


def serve_dashboard(app: FastAPI) -> None:
    page = (STATIC / "index.html").read_text(encoding="utf-8")
    headers = _headers(page)
    app.mount("/dashboard", _Files(headers))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> Response:
        return HTMLResponse(page, headers=headers)
