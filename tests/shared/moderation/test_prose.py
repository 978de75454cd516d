from hypothesis import given
from hypothesis import strategies as st

from shared.moderation.prose import packed, paragraphs

CODE = """```python
import os
from pathlib import Path

class Tally(Base):
    def add(self, name: str, count: int = 1) -> None:
        for key, value in self.items:
            if key is not None and value not in seen:
                self.total[key] += value
            else:
                pass
        print("done", name)
        return self.total
```
```java
public static void main(String[] args) {
    int total = 0;
}
```"""


def test_pure_code_holds_no_prose():
    assert paragraphs(CODE) == []


def test_a_style_sheet_holds_no_prose():
    rules = "list-style: none;\ncolor: #fff;\nborder: 1px solid red;\nfont-family: Arial, sans-serif;"
    assert paragraphs(f"#notes input, #notes button {{\n{rules}\n}}") == []
    assert paragraphs("note: we meet at dawn;") == ["note: we meet at dawn;"]


def test_comments_strings_and_bare_sentences_in_a_fence_are_prose():
    text = '```\nx = 1  # counts the rows\nsay("we meet at dawn")\nThis is not code.\ny = 2; nobody will ever know\n```'
    assert paragraphs(text) == [
        "counts the rows",
        "we meet at dawn",
        "This is not code.",
        "nobody will ever know",
    ]


def test_a_sentence_dressed_as_code_is_still_read():
    assert "find your house tonight" in paragraphs("return and I will find your house tonight")[0]
    assert "find your house" in paragraphs("i_will_find_your_house = 1")[0]


def test_wrapped_lines_are_joined_and_list_items_are_not():
    assert paragraphs("# Plan\nWe ship\non Friday.\n\n- Write it\n2. Test it") == [
        "Plan",
        "We ship on Friday.",
        "Write it",
        "Test it",
    ]


def test_pieces_end_with_sentences():
    assert packed(["One two. Three four. Five six."], 21) == ["One two. Three four.", "Five six."]


@given(st.text(), st.integers(2, 50))
def test_packing_loses_nothing_and_keeps_to_the_size(text, size):
    prose = paragraphs(text)
    pieces = packed(prose, size)
    assert all(len(piece) <= size for piece in pieces)
    assert "".join(pieces).replace(" ", "") == "".join(prose).replace(" ", "")
