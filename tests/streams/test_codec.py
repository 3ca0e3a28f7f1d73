import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from streams.codec import decode_alert, decode_writing, encode
from streams.errors import REASONS, Malformed
from streams.limits import MAX_DEPTH, MAX_RECORD_BYTES
from streams.records import Alert, Reject, Score, Writing, fingerprint
from tests.streams.samples import alert

ARRIVED = datetime(2024, 1, 31, tzinfo=UTC)
SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def decode(value, place="topic:0:1"):
    return decode_writing(value, place, int(ARRIVED.timestamp() * 1000))


def record(**fields):
    return json.dumps({"subject": "ann", "text": "marker"} | fields).encode()


def nested(levels):
    return record()[:-1] + b', "extra": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


def schema(name):
    return json.loads((SCHEMAS / f"{name}.schema.json").read_text())


BAD = [
    (None, "empty"),
    (b"", "empty"),
    (b"marker", "bad_json"),
    (record()[:-3], "bad_json"),
    (record(title=float("nan")), "bad_json"),
    (b'["marker"]', "wrong_type"),
    (record(text=["marker"]), "wrong_type"),
    (record(subject=7.5), "wrong_type"),
    (record(text=None), "missing_field"),
    (record(deleted=True), "missing_field"),
    (b'{"text": "marker"}', "missing_field"),
    (b'{"subject": "ann", "text": "marker \xff"}', "bad_encoding"),
    (record(text="marker \ud800"), "bad_encoding"),
    (record(text="\udc00 marker"), "bad_encoding"),
    (b"\x00\x00\x01\x86\xa1" + record(text="marker"), "schema_registry"),
    (b"\x00\x00\x00\x00\x0a\x06ann\x0cmarker", "schema_registry"),
    (b"\x03\x00" + bytes(range(16)) + record(text="marker"), "schema_registry"),
    (record(text="marker").decode().encode("utf-16-be"), "bad_json"),
    (record(text="marker").decode().encode("utf-32-be"), "bad_json"),
    (record(subject=" "), "bad_subject"),
    (record(subject="[deleted]"), "bad_subject"),
    (record(subject="marker" * 43), "bad_subject"),
    (record(id="marker" * 43), "bad_id"),
    (record(text="marker" + " " * MAX_RECORD_BYTES), "too_large"),
    (nested(MAX_DEPTH + 1), "too_deep"),
    (nested(400_000), "too_deep"),
]


@pytest.mark.parametrize(("value", "reason"), BAD, ids=[reason for _, reason in BAD])
def test_a_bad_record_is_rejected_with_its_cause_and_none_of_its_text(value, reason):
    with pytest.raises(Malformed) as caught:
        decode(value)
    assert caught.value.reason == reason
    assert "marker" not in str(caught.value)


def test_the_longest_reddit_post_unknown_fields_and_brackets_in_text_are_accepted():
    assert len(decode(record(text="😀" * 40_000, title="😀" * 300)).text) == 40_000
    assert decode(nested(MAX_DEPTH)).text == "marker"
    assert decode(record(text='\\"[' * 100, schema=9, votes={"up": 3})).text == '\\"[' * 100


@pytest.mark.parametrize(
    "time",
    [
        *("marker", "", None, [], True, 0, -1, 1e300, "01/02/2024", "2024-02-30T00:00:00Z"),
        *("1970-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "2024-02-02T00:00:00Z"),
    ],
)
def test_an_unreadable_time_or_a_wrong_clock_gives_way_to_the_brokers_time(time):
    assert decode(record(time=time)) == decode(record())


@pytest.mark.parametrize("time", [1704110400, 1704110400.0, 1704110400000, "1704110400", "2024-01-01 12:00:00 UTC"])
def test_numbers_are_read_on_the_topic_as_they_are_in_a_file(time):
    assert decode(record(subject=7, id=0, time=time)) == decode(
        record(subject="7", id="0", time="2024-01-01T12:00:00Z")
    )


def test_a_link_a_deletion_and_a_title_alone_survive_the_topic():
    assert decode(encode(decode(record(url="https://example.org/1")))).url == "https://example.org/1"
    assert decode(encode(decode(b'{"subject": "ann", "id": 7, "deleted": true}'))).deleted
    assert decode(b'{"subject": "ann", "title": "marker"}').title == "marker"


def test_only_the_same_id_with_the_same_words_is_a_repeat():
    first, *others = (Writing("ann", *parts) for parts in [("a", "1"), ("b", "1"), ("a", "2"), ("", "1", "a")])
    assert fingerprint(first) == fingerprint(Writing("ann", "a", "1", time=ARRIVED, place="elsewhere"))
    assert fingerprint(first) not in map(fingerprint, others)


def test_a_missing_time_is_the_brokers_and_the_place_then_settles_the_id():
    assert decode(record()).time == ARRIVED
    assert decode(record()).id == decode(record()).id != decode(record(), "topic:0:2").id


def test_a_timed_writings_id_depends_on_the_instant_and_not_on_its_place_or_zone():
    first = decode(record(time="2024-01-01T12:00:00Z"))
    again = decode(record(time="2024-01-01T14:00:00+02:00"), "topic:3:9")
    assert (again.id, again.time.tzinfo) == (first.id, UTC)
    assert decode(record(time="2024-01-01T12:00:00.001Z")).id != first.id


@pytest.mark.parametrize("timestamp_ms", [-1, 0, 2**62])
def test_an_absurd_broker_timestamp_gives_way_to_the_present(timestamp_ms):
    assert abs(decode_writing(record(), "", timestamp_ms).time - datetime.now(UTC)) < timedelta(minutes=5)


@seeded
@given(st.text(), st.text(), st.datetimes(datetime(1981, 1, 1), datetime(2024, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_a_writing_survives_the_topic_and_fits_its_schema(text, title, time):
    writing = Writing("zoë", text, "w1", title, time, "topic:0:1")
    assert decode(encode(writing)) == writing
    Draft202012Validator(schema("writing")).validate(json.loads(encode(writing)))


@seeded
@given(st.binary(max_size=8), st.integers(0, 80), st.integers(0, 5))
def test_damaged_bytes_decode_or_raise_malformed_and_nothing_else(junk, at, cut):
    good = record(id="w1", time="2024-01-01T12:00:00+02:00")
    try:
        assert decode(good[:at] + junk + good[at + cut :]).time.tzinfo is UTC
    except Malformed as error:
        assert error.reason in REASONS


values = st.sampled_from([None, True, 0, 1, 3, 0.5, [], {}, "", " ", "ann", "[deleted]", "x" * 256, "x" * 257])


@seeded
@given(
    st.fixed_dictionaries(
        {"subject": values}, optional=dict.fromkeys(["text", "id", "title", "time", "url", "deleted", "other"], values)
    )
)
def test_the_decoder_accepts_just_what_the_published_schema_does(fields):
    try:
        accepted = bool(decode(json.dumps(fields).encode()))
    except Malformed:
        accepted = False
    assert accepted == Draft202012Validator(schema("writing")).is_valid(fields)


SCORE = {"writing_id": "w1", "writings_seen": 1, "mood": 0.5, "probability": 0.1, "model": "builtin@1"}
PUBLISHED = {
    "alert": alert("a1"),
    "score": Score(subject="ann", condition="depression", time=ARRIVED, **SCORE),
    "reject": Reject(place="topic:0:1", time=ARRIVED, reason="empty", detail="the record has no value"),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_schema_describes_every_field_of_its_record(name):
    Draft202012Validator.check_schema(schema(name))
    Draft202012Validator(schema(name)).validate(json.loads(encode(PUBLISHED[name])))
    assert list(schema(name)["properties"]) == [field.name for field in msgspec.structs.fields(PUBLISHED[name])]


def test_an_alert_from_a_later_release_still_decodes():
    later = json.loads(encode(alert("a1"))) | {"schema": 2, "severity": "high"}
    decoded = decode_alert(json.dumps(later).encode())
    assert isinstance(decoded, Alert)
    assert decoded == msgspec.structs.replace(alert("a1"), schema=2)
