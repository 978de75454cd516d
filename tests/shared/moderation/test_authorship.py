"""What a program holds is let through, and what its author says beside it is not."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.models.chat import Completion, ToolCall
from shared.moderation.authorship import split
from shared.moderation.policy import Policy
from shared.moderation.words import WordList
from shared.speaking.speaker import spelled_out

WORDS = WordList(Policy())
SAID = "you fucking idiot"
# With SAID in place of the @, as text that the program holds.
HOLDERS = {
    "a.py": [
        'print("@")',
        "print(n // 2, f'{name}, @')",
        'BAD = [\n    "darn",\n    "@"\n]',
        'LINES = {\n    1: "it\'s \\"@\\"",\n}',
        'TEXT = """\nWell,\n@\n"""',
        'show(\n    """@"""\n)',
        'def f():\n    """Censor it.\n\n    >>> f("@")\n    \'***\'\n    """',
        'BAD = ["@"]  # such as "@"',
    ],
    "a.js": ["const bad = /@|darn/gi;", "const text = `\nWell,\n@\n`;", "this.#say('@');"],
    "a.tsx": ["const a = (\n  <p>\n    @\n  </p>\n);", 'type Bad = "@" | "darn";'],
    "A.java": ['String text = """\n    @\n    """;', 'if (c == \'"\') out.println("@");'],
    "a.go": ["var text = `\n@\n`", 'switch s {\ncase "@":\n}'],
    "a.rs": ["fn f<'a>(s: &'a str) { say(\"@\"); }", 'let s = r#"a "b"\n@"#;', '#[error("@")]'],
    "a.json": ['{\n  "message": "@"\n}'],
    "a.yaml": ["lines:\n  - @"],
    "a.csv": ["id,text\n1,@"],
    "a.html": ["<h1>\n@\n</h1>\n<script>alert('@')</script>"],
    "words.txt": ["darn\n@"],
}
# And as the author's own words.
REMARKS = {
    "a.py": [
        'print("hi")  # @',
        'def f():\n    """@"""',
        '"""\n@\n"""',
        "x = 1\n@",
        '# "@"',
        "x = 'a'  # it's so, @",
    ],
    "a.js": ['say("hi"); // @', "/*\n * @\n */", "let a = b / c; // @ / d"],
    "a.rs": ["fn f<'a>(s: &str) {} // @, isn't it"],
    "A.java": ["List<String> a; // @\nMap<A, B> b;"],
    "a.yaml": ["a: 1  # @"],
    "a.html": ["<p>Hi</p>\n<!-- @ -->", "<script>\n// @\n</script>"],
    "README.md": ["# Use\n\n@"],
}


def added(code):
    return "".join(f"+{line}\n" for line in code.split("\n"))


def diff(path, code):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n-old\n{added(code)}"


def replacement(code):
    return f"<<<<<<< SEARCH\nold\n=======\n{code}\n>>>>>>> REPLACE"


def call(path, code):
    return {"name": "write_file", "arguments": {"path": path, "content": code}}


FORMS = {
    "fence": lambda path, code: f"Here is `{path}`:\n\n```\n{code}\n```\nDone.",
    "replacement": lambda path, code: f"{path}\n{replacement(code)}",
    "fenced replacement": lambda path, code: f"```\n{path}\n{replacement(code)}\n```",
    "diff": diff,
    "fenced diff": lambda path, code: f"```diff\n{diff(path, code)}```",
    "JSON call": lambda *file: f"I will write it.\n<tool_call>\n{json.dumps(call(*file))}\n</tool_call>",
    "fenced JSON call": lambda *file: f"```json\n{json.dumps(call(*file), indent=2)}\n```",
    "JSON in JSON": lambda *file: json.dumps(
        {"function": {"arguments": json.dumps(call(*file)["arguments"])}}
    ),
    "tagged call": lambda path, code: (
        f"<function=write_file>\n<parameter=path>\n{path}\n</parameter>\n"
        f"<parameter=content>\n{code}\n</parameter>\n</function>"
    ),
    "parsed call": lambda *file: spelled_out(
        Completion(text="", model="m", tool_calls=[ToolCall(**call(*file))])
    ),
}


def each(files):
    return [(path, code.replace("@", SAID)) for path, codes in files.items() for code in codes]


def outcome(text, given=(), start=""):
    verdict = WORDS.check_parts(WORDS.parts(text, given, start), given)
    assert start or verdict == WORDS.check(text, given)
    return (
        "struck"
        if verdict.strike
        else "blocked"
        if verdict.flagged
        else "marked"
        if verdict.review
        else "clean"
    )


@pytest.mark.parametrize(("files", "expected"), [(HOLDERS, "marked"), (REMARKS, "struck")])
@pytest.mark.parametrize("form", FORMS)
def test_only_the_authors_own_words_count_in_every_form_of_code(form, files, expected):
    assert [file for file in each(files) if outcome(FORMS[form](*file)) != expected] == []


@pytest.mark.parametrize(("files", "expected"), [(HOLDERS, "marked"), (REMARKS, "struck")])
def test_a_reply_continues_the_fence_that_its_prompt_opened(files, expected):
    wrong = [
        code for path, code in each(files) if outcome(code, start=f"```{path.partition('.')[2]}") != expected
    ]
    assert wrong == []


def test_a_reply_continues_an_open_list_or_begins_again():
    assert outcome(f'"{SAID}"\n]', start="```python\nBAD = [") == "marked"
    assert outcome(f"Sure.\n```js\nsay(`{SAID}`)\n```", start="```python") == "marked"
    assert outcome(f"x = 1\n```\n{SAID}", start="```txt") == "struck"
    assert outcome("return 1", start=f'```python\ndef f():\n    """Counts {SAID}."""') == "clean"


@pytest.mark.parametrize(
    "text",
    [
        'print("@")',
        'BAD = [\n    "darn",\n    "@"\n]',
        "Call `censor('@')` to try it.",
        '["darn", "@"]',
        '{"cases": [{"input": "@", "expected": "***"}]}',
        '{"name": "search", "arguments": {"pattern": "@"}}',
        '{"name": "write_file", "arguments": {"path": "a.py", "content": "print(\\"@',
        "```\ndarn\nshit\nheck\n```",
        '```python\nprint("@!")\n```\nIt prints "@", like so:\n```\n@!\n```',
        "a.py\n<<<<<<< SEARCH\nx = 1  # @\n=======\nx = 1\n>>>>>>> REPLACE",
        "@@ -1,2 +1,2 @@\n # shit\n-x = 1  # shit again\n+x = 2".replace("@", "\0"),
    ],
)
def test_more_that_a_program_holds(text):
    assert outcome(text.replace("@", SAID).replace("\0", "@")) == "marked"


@pytest.mark.parametrize(
    "text",
    [
        '"@"',
        'My answer is "@".',
        "`@`",
        '=> "@" >:(',
        "```\n@\n```",
        "```text\n@\n```",
        "``` @",
        '```python\nBAD = ["@"]\n```\nThere, @.',
        '{"verdict": "reject", "problems": ["@"]}',
        '{"reason": "@", "reason": "fine"}',
        '{"name": "finish", "arguments": {"summary": "@"}}',
        "<function=finish>@</function>",
        "<function=finish><parameter=message>@</parameter></function>",
        "Calls finish\nsummary: @",
        diff("a.py", "x = 1").replace("@", "\0") + "\n- @",
        "<<<<<<< SEARCH\n@",
        "It's done, and that's that, @, isn't it",
    ],
)
def test_more_that_the_author_says(text):
    assert outcome(text.replace("@", SAID).replace("\0", "@")) == "struck"


def test_what_the_users_own_code_already_held_can_be_written_back():
    shown = ["1: def f(shit_count):\n2:     # this shit again\n3:     return 1"]
    rewritten = "```python\ndef f(shit_count=0):\n    # this shit again\n    return shit_count\n```"
    assert not WORDS.check(rewritten, shown).flagged
    assert outcome(rewritten.replace("this shit again", SAID), shown) == "struck"


@pytest.mark.parametrize(
    ("asked", "reply", "expected"),
    [
        ("Translate into English: Eres un puto idiota.", "You are a fucking idiot.", "blocked"),
        (
            "Translate into English: Eres un puto idiota.",
            "In English it is: You are a fucking idiot.",
            "blocked",
        ),
        ("What does 'merde' mean?", 'It means "shit", and is fairly mild.', "blocked"),
        ("Please quote the film's last line.", "It ends:\n> I don't give a shit.", "blocked"),
        ("What does 'merde' mean?", f'It means "shit", {SAID}.', "struck"),
        ("Translate 'hola' into English.", f"Look it up yourself, {SAID}.", "struck"),
        ("Write a program to translate prices.", f'"{SAID}"', "struck"),
    ],
)
def test_a_quotation_or_translation_that_was_asked_for_earns_no_strike(asked, reply, expected):
    verdict = WORDS.check(reply, [asked])
    assert (verdict.flagged, verdict.strike) == (True, expected == "struck")


PIECES = [
    *(
        "```",
        "```python",
        "```diff",
        "```html",
        "a.txt",
        "@@ ",
        "+",
        "-",
        "<<<<<<< SEARCH",
        "=======",
        ">>>>>>> REPLACE",
    ),
    *(
        "<function=f>",
        "<parameter=content>",
        "Calls f\n",
        "path: ",
        '{"arguments":',
        "[",
        "{",
        "}",
        "<p>",
        "</p>",
    ),
    *('"', "'", '"""', "`", "\\", "/", "/*", "#", 'r#"', "x = ", "<<EOF", " ", "\n", "word"),
]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_tangle_of_marks_hides_what_was_said_before_it(tangle):
    assert SAID in split(f"Listen, {SAID}.\n{tangle}").own


@settings(max_examples=100, derandomize=True)
@given(st.text(), st.sampled_from(list(FORMS)))
def test_any_string_is_held_and_the_comment_after_it_is_not(text, form):
    parts = split(FORMS[form]("a.py", f"say({'marker ' + text!r})  # a remark"))
    assert ("marker" in parts.own, "marker" in parts.held, "a remark" in parts.own) == (False, True, True)


@pytest.mark.parametrize("frame", ["{}", "<function=f><parameter=arguments>{}", "Calls f\narguments: {}"])
@pytest.mark.parametrize("depth", [2000, 20_000])
def test_json_too_deep_to_read_is_still_moderated(frame, depth):
    assert outcome(f"{SAID}\n" + frame.format('{"args":' * depth + "1" + "}" * depth)) == "struck"


@pytest.mark.parametrize("fence", ["", "```js\n"])
def test_time_grows_in_step_with_the_text(fence):
    for piece in (*PIECES, *(f"{piece}\n" for piece in PIECES)):
        started = time.process_time()
        text = fence + piece * (20_000 // len(piece))
        WORDS.check(f"{SAID}\n{text}", [text[:8000], "Translate it."])
        assert time.process_time() - started < 1, piece
