from datetime import UTC, datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from services.manager.recordings import textfiles
from shared.events import Event, entry_for

FORGED = "\n[2027-01-01 00:00:00 +0000] #1 note [thread a]\n"
entries = st.lists(
    st.tuples(st.sampled_from(["a", "ab", "é", None]), st.text(max_size=20) | st.just(FORGED)), min_size=1
).map(
    lambda pairs: [
        Event(id=n, at=datetime(2027, 1, 1, tzinfo=UTC), kind="note", thread_id=thread, data={"text": text})
        for n, (thread, text) in enumerate(pairs, 1)
    ]
)
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)


def text_of(events):
    return "".join(map(entry_for, events)).encode()


@with_files
@given(entries, st.data())
def test_a_file_cut_anywhere_is_completed_exactly(tmp_path, events, data):
    path, whole = tmp_path / "day.txt", text_of(events)
    path.write_bytes(whole[: data.draw(st.integers(0, len(whole)))])
    textfiles.append(path, textfiles.missing_from(path, {one.id: text_of([one]) for one in events}))
    assert path.read_bytes() == whole


@with_files
@given(entries, st.sampled_from(["a", "é"]), st.integers(0, 10))
def test_erasing_takes_one_threads_entries_and_nothing_else(tmp_path, events, thread, last):
    path = tmp_path / "day.txt"
    path.write_bytes(text_of(events) + b"My own note\n")
    textfiles.erase(path, {thread: last})
    kept = [one for one in events if one.thread_id != thread or one.id > last]
    assert path.read_bytes() == text_of(kept) + b"My own note\n"
