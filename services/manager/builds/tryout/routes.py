"""Serving one version of a web project under an address that opens nothing else.

The project runs in a sandboxed frame, and so has an origin of its own. Its policy lets it load only its own
files, and the policy of the page around it keeps it from navigating anywhere else.
"""

import hmac
import re
import secrets
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from jinja2 import Template

from services.manager.builds.repository.revision import Revision, media_type
from services.manager.builds.service import Builds
from shared.errors import Conflict, Forbidden, NotFound
from shared.messages import Wire
from shared.web.app import operator_only

MOST_OPEN = 32
SANDBOX = "allow-scripts allow-forms allow-modals allow-pointer-lock"
_HERE = Path(__file__).parent
_DOCTYPE = re.compile(rb"(?is)(?:\xef\xbb\xbf)?(?>(?:\s|<!--.*?-->)*)<!doctype[^>]*+>|(?:\xef\xbb\xbf)?")
_FROM_THE_ROOT = re.compile(rb"""(?<=["'`(])/([\w./-]{1,300}+)(?=["'`)?#])""")


class Tryout(Wire):
    url: str


class _Site(NamedTuple):
    revision: Revision
    entry: str


def router(builds: Builds) -> APIRouter:
    routes, secret = APIRouter(), secrets.token_bytes()
    sites: OrderedDict[str, _Site] = OrderedDict()

    def site(key: str) -> _Site:
        if key not in sites:
            raise NotFound("That preview has ended. Open it again from its build.")
        return sites[key]

    @routes.post("/builds/{build_id}/tryout", dependencies=[Depends(operator_only)])
    async def open_tryout(build_id: str) -> Tryout:
        """An address at which a browser can try the build's web page. It needs no token."""
        revision = await builds.files(build_id)
        pages = [file.path for file in revision.listing() if file.path.endswith(".html")]
        if not (
            entry := min(
                pages, key=lambda page: (not page.endswith("index.html"), page.count("/")), default=""
            )
        ):
            raise Conflict("That build left no web page. Only a project with an .html file can be tried.")
        key = hmac.new(
            secret, f"{revision.history.directory}@{revision.commit}".encode(), "sha256"
        ).hexdigest()[:32]
        sites[key] = _Site(revision, entry)
        sites.move_to_end(key)
        if len(sites) > MOST_OPEN:
            sites.popitem(last=False)
        return Tryout(url=f"/tryout/{key}/")

    @routes.get("/tryout/{key}/", include_in_schema=False)
    async def frame(key: str, request: Request) -> Response:
        revision, entry = site(key)
        nonce = secrets.token_urlsafe()
        page = Template((_HERE / "frame.html").read_text(), autoescape=True).render(
            project=revision.name, page=f"files/{quote(entry)}", sandbox=SANDBOX, nonce=nonce
        )
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; "
            f"frame-src {request.url.netloc}{_files_of(key)}; frame-ancestors 'self'"
        )
        return Response(page, headers=_headers(request, key, policy), media_type="text/html")

    @routes.api_route("/tryout/{key}/files/{path:path}", methods=["GET", "POST"], include_in_schema=False)
    async def file(key: str, path: str, request: Request) -> Response:
        if request.headers.get("sec-fetch-dest") == "document":
            raise Forbidden(f"Outside its frame the page could navigate anywhere. Open /tryout/{key}/.")
        path += "index.html" * (path[-1:] in ("", "/"))
        revision, kind = site(key).revision, media_type(path)
        content = _adapted(await revision.read(path), kind, revision, key)
        own = f"{request.url.netloc}{_files_of(key)}"
        policy = (
            f"sandbox {SANDBOX}; default-src {own} data: blob: 'unsafe-inline' 'unsafe-eval'; "
            f"form-action {own}; base-uri {own}; object-src 'none'"
        )
        # To the page's origin even its own modules and data are foreign.
        headers = _headers(request, key, policy) | {"Access-Control-Allow-Origin": "*"}
        return Response(content, headers=headers, media_type=kind)

    return routes


def _files_of(key: str) -> str:
    return f"/tryout/{key}/files/"


def _headers(request: Request, key: str, policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        # This also covers WebRTC and connection hints, which the policy above cannot.
        "Connection-Allowlist": f'("*://{request.url.netloc}{_files_of(key)}*")',
        "X-DNS-Prefetch-Control": "off",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }


def _adapted(content: bytes, kind: str, revision: Revision, key: str) -> bytes:
    """The build checked the page at the root of a site, where it had storage. Give it both."""
    if kind.endswith(("html", "css", "javascript")):
        own, root = {file.path.encode() for file in revision.listing()}, _files_of(key).encode()
        content = _FROM_THE_ROOT.sub(lambda found: root + found[1] if found[1] in own else found[0], content)
    if kind == "text/html" and (start := _DOCTYPE.match(content)):
        # On one line, so that errors name the lines of the file.
        script = re.sub(rb"(?m)^\s*//.*|\n", b" ", (_HERE / "storage.js").read_bytes())
        content = b"%s<script>%s</script>%s" % (start[0], script, content[start.end() :])
    return content
