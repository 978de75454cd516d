import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.speaking.decisions import read_decision

CASES = {
    "accept": ["ACCEPT: fine", "**Approved.**", "LGTM", "ACCEPT. Looks good.", "I accept the design.", '{"decision": "accept"}'],
    "reject": ["rejected", "I object.", "needs_changes", "not approved", "Decision: REJECT", "I cannot accept this."],
    None: [
        "maybe", "Accepts any input, so I reject it.", "Object storage is fine.", "ACCEPT/REJECT",
        "",
        "ACCEPT or REJECT",
        "Acceptance tests are missing.",
        "Accept? No.",
        "Approved: false",
    ],
}


@pytest.mark.parametrize(
    ("text", "decision"), [(text, kind) for kind, texts in CASES.items() for text in texts]
)
def test_a_decision_is_read_only_where_it_is_plain(text, decision):
    assert read_decision(text) == decision


@given(st.sampled_from(CASES["reject"]), st.text(" *#>-\n", max_size=5), st.text())
def test_nothing_after_a_rejection_turns_it_into_approval(opening, decoration, rest):
    assert read_decision(f"{decoration}{opening} {rest}") != "accept"
