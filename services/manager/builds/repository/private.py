"""The owner's files that no model, commit or record may see, though the tests may need some of them."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from services.manager.builds.repository.tree import Tree
from shared.moderation.secrets import MASK, mask

LARGEST_SCANNED = 1_000_000
MOST_IGNORED = 5000
_SECRET_NAME = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)[^/]*|[^/]*\.env|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*"
    r"|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfvars)|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd)"
    r"|\.git-credentials|(?:[^/]*[._-])?(?:secrets?|credentials?)(?:\.(?:json|ya?ml|toml|ini|txt|properties))?"
    r"|\.(?:ssh|aws|gnupg|secrets)/.*|secrets/.*)$"
)
_VALUE = re.compile(r"""(["'`])([^"'`\n]{6,200})\1""")
_SHORTEST_LINE = 12
_BUILD_FOLDERS = ("build", "dist", "target", "out")
# One argument of a command may not be much longer.
_LONGEST_SEARCH = 30_000


def holds_secret(folder: Path, path: str) -> bool:
    if _SECRET_NAME.search(path):
        return True
    if (folder / path).is_symlink():
        return False
    with (folder / path).open("rb") as file:
        text = file.read(LARGEST_SCANNED).decode(errors="replace")
    return "\0" not in text and mask(text) != text


def private_code(
    folder: Path, hidden: Iterable[str], is_source: Callable[[str], bool], outputs: Collection[str]
) -> dict[str, bytes]:
    """The code among `hidden`, such as a generated version file. A name that ends in / is a folder."""
    found = islice((path for name in hidden for path in _files(folder, name, outputs)), MOST_IGNORED)
    code = (path for path in found if is_source(path) or path.endswith(".so"))
    return {
        path: file.read_bytes()
        for path in code
        if (file := folder / path).resolve() == file and file.is_file()
    }


def _files(folder: Path, name: str, outputs: Collection[str]) -> Iterator[str]:
    if not name.endswith("/"):
        yield name
        return
    for parent, folders, files in (folder / name).walk():
        if parent.name in (*outputs, *_BUILD_FOLDERS) or parent.name.startswith(".") or "pyvenv.cfg" in files:
            folders.clear()
        else:
            yield from (os.fspath(parent.relative_to(folder) / file) for file in files)


async def redactor(private: Mapping[str, bytes], visible: Tree) -> Callable[[str], str]:
    """Takes the lines and the quoted values of these files out of what a program printed, unless they are no secret."""
    texts = [content.decode(errors="replace") for content in private.values() if b"\0" not in content]
    lines = {
        line.strip() for text in texts for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE
    }
    values = {found[2] for text in texts for found in _VALUE.finditer(text)}
    searched = "\n".join(sorted(lines | values, key=len))[:_LONGEST_SEARCH]
    public = {match.text for match in await visible.search(searched, "-F", "-o")} if searched else set()
    secrets = sorted((lines | values) - public, key=len, reverse=True)

    def redact(output: str) -> str:
        for secret in secrets if output else ():
            output = output.replace(secret, MASK)
        return output

    return redact
