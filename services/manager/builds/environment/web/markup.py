"""What a page holds and refers to, read without opening it."""

import posixpath
from html.parser import HTMLParser
from urllib.parse import unquote

SCRIPT_TYPES = ("", "text/javascript", "application/javascript", "module")


class Markup(HTMLParser):
    def __init__(self, path: str, html: str) -> None:
        super().__init__()
        self._folder = posixpath.dirname(path)
        self._script_type: str | None = None
        # Each inline script, padded so that its lines keep their numbers, and whether it is a module.
        self.scripts: list[tuple[str, bool]] = []
        # The scripts and style sheets that it loads: the project's, and the network's.
        self.local: list[str] = []
        self.remote: list[str] = []
        self.feed(html)
        self.close()
        self.unclosed_script = self._script_type is not None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").strip() for name, value in attrs}
        address = ""
        if tag == "script":
            self._script_type = values.get("type", "").lower()
            address = values.get("src", "")
        elif tag == "link" and values.get("rel", "").lower() == "stylesheet":
            address = values.get("href", "")
        if address.lower().startswith(("http:", "https:", "//")):
            self.remote.append(address)
        elif address and not address.startswith("data:"):
            path = unquote(address.partition("?")[0].partition("#")[0])
            self.local.append(posixpath.normpath(posixpath.join(self._folder, path)).lstrip("/"))

    def handle_endtag(self, tag: str) -> None:
        self._script_type = None

    def handle_data(self, data: str) -> None:
        if self._script_type in SCRIPT_TYPES:
            self.scripts.append(("\n" * (self.getpos()[0] - 1) + data, self._script_type == "module"))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Browsers read <![...> as a comment. Older versions of Python raise.
        return self.parse_bogus_comment(i)
