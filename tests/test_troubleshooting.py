import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def texts_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_every_quoted_message_is_one_that_the_product_gives():
    sources = (path for folder in ("client", "services", "shared") for path in (ROOT / folder).rglob("*.py"))
    said = "\n".join(text for path in sources for text in texts_in(path))
    symptoms = re.findall(r"(?m)^\| ([^|]*)", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"))
    quoted = re.findall("`([^`]*)`", " ".join(symptoms))
    assert quoted
    assert [message for message in quoted if message not in said] == []
