import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from services.manager.builds.environment import coverage

SOURCE = b"function f() {\n  return 1;\n}\n"


class Files:
    def __contains__(self, path):
        return path == "a/b.go"

    def read(self, path):
        return SOURCE if path == "f.js" else None


offsets = st.integers(-5, 10**12) | st.integers(0, len(SOURCE))
ranges = st.fixed_dictionaries({"startOffset": offsets, "endOffset": offsets, "count": st.integers(0, 2)})


@given(st.lists(ranges, max_size=4), st.binary(max_size=60))
def test_any_report_gives_only_lines_that_exist(inner, noise):
    whole = {"startOffset": 0, "endOffset": len(SOURCE), "count": 1}
    report = {"result": [{"url": "file:///p/f.js", "functions": [{"ranges": [whole, *inner]}]}]}
    found = set(coverage.v8([json.dumps(report).encode(), noise], Files(), Path("/p")))
    assert found <= {("f.js", 1), ("f.js", 2), ("f.js", 3)}
    assert not coverage.pytest_traces("", noise.decode(errors="replace"))


def test_a_go_profile_gives_the_blocks_that_ran():
    profile = b"mode: set\nx.invalid/a/b.go:3.20,4.9 1 1\nx.invalid/a/b.go:7.2,8.1 1 0\nc.go:1.1,2.1 1 1\n"
    assert list(coverage.go([profile], Files(), Path())) == [("a/b.go", 3), ("a/b.go", 4)]
