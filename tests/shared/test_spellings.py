from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from shared.messages import Message
from tests.crew import message

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


def read(**fields):
    return Message.model_validate(message(**fields))


@pytest.mark.parametrize(
    "typed",
    [
        " 2027-01-04t12:00:00z ",
        "2027-01-04 12:00",
        "2027/01/04 12:00:00",
        "20270104T120000Z",
        "2027-01-04 12:00:00 UTC",
        "2027-01-04 13:00:00 +0100",
        "2027-01-04 13:00:00+01",
        "2027-01-04T12:00:00,0000000Z",
        "2027-01-04T13:00:00+01:00[Europe/Paris]",
        "Mon, 04 Jan 2027 12:00:00 GMT",
        "Mon Jan  4 12:00:00 UTC 2027",
        "Mon Jan 04 2027 13:00:00 GMT+0100 (Central European Standard Time)",
        1799064000,
        1799064000000,
        "1799064000",
    ],
)
def test_a_time_is_read_as_programs_and_people_write_it(typed):
    assert read(timestamp=typed).timestamp == NOON


@pytest.mark.parametrize(
    "typed",
    [
        "01/04/2027 12:00",
        "Mon Jan 4 12:00:00 CST 2027",
        "Mon Jan 4 12:00:00 +03 2027",
        "2027-01-04+01:00",
        "4 Jan 2027 3:00 PM",
        "now",
        "0001-01-01",
        True,
    ],
)
def test_a_time_that_could_mean_several_is_refused(typed):
    with pytest.raises(ValidationError, match="timestamp"):
        read(timestamp=typed)


@given(st.datetimes(datetime(1970, 1, 1), datetime(2999, 1, 1), timezones=ZONES))  # noqa: DTZ001
def test_any_time_survives_each_spelling_and_being_stored(moment):
    moment = moment.replace(microsecond=0)
    for typed in (moment.isoformat(), str(moment), format_datetime(moment)):
        assert Message.model_validate_json(read(timestamp=typed).to_json()).timestamp == moment


def test_keys_are_read_in_any_case_but_those_of_metadata_are_kept():
    typed = {"From": "a", "TO": "b", " performative ": "Query", "Content": "c", "threadID": "t"}
    found = Message.model_validate(typed | {"in-reply-to": "r", "MetaData": {"Some_Key": None}})
    assert (found.sender, found.recipient, found.thread_id, found.in_reply_to) == ("a", "b", "t", "r")
    assert found.metadata == {"Some_Key": None}


@pytest.mark.parametrize("nothing", [None, "", " "])
def test_an_optional_field_without_a_value_is_left_out(nothing):
    found = read(id=nothing, threadId=nothing, inReplyTo=nothing, timestamp=nothing)
    assert (len(found.id), found.thread_id, found.in_reply_to) == (32, None, None)


@pytest.mark.parametrize(
    "name", ["O\u2019Brien", "Zoe\u0308", "प्रिया", "ジョン・スミス", "علی\u200cقلی", "สมศักดิ์"]
)
def test_a_name_may_be_in_any_script(name):
    assert read(sender=f" {name} ").sender == name
