import pytest

from services.manager.builds.evidence.verdict import verdict


@pytest.mark.parametrize(
    "text",
    [
        "LGTM",
        "Approved.",
        "**APPROVED** - no changes needed",
        '{"status": "approved", "issues": []}',
        "It handles every case.\n\nVerdict: approve",
        "APPROVED\nInvalid input is rejected.",
        "Approved. It rejects negative numbers.",
        "APPROVED\n- Rejected orders are logged.",
        "APPROVED\nA bad order gets status: rejected",
        "APPROVED\nUnapproved users cannot log in.",
    ],
)
def test_approval_is_understood_whatever_is_said_of_the_code(text):
    assert verdict(text) is True


@pytest.mark.parametrize(
    "text",
    [
        "rejected",
        '{"status": "needs_changes"}',
        "not approved",
        "CHANGES NEEDED\n- x",
        "I cannot approve this",
    ],
)
@pytest.mark.parametrize("ending", ["", "\nLGTM"])
def test_a_review_that_opens_by_objecting_is_never_approval(text, ending):
    assert verdict(text + ending) is False


@pytest.mark.parametrize(
    "text",
    ["maybe", "Approved, but only if it is fixed", '{"approved": false}', "", "Bad input is rejected."],
)
def test_what_is_not_clear_is_no_verdict(text):
    assert verdict(text) is None


@pytest.mark.parametrize(
    "text", ["It has a bug, so I reject it.", "Review: CHANGES NEEDED", "Overall, not approved."]
)
def test_an_objection_may_have_a_lead_in(text):
    assert verdict(text) is False
