"""What a writing may be. The topic's decoder and the corpus readers share these, so a replay causes no rejects."""

import re
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from streams.errors import Malformed

# Twice a Reddit post of 40,000 characters that are all escaped emoji, and within a broker's default limit.
MAX_RECORD_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_ID_LENGTH = 256
EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
# Enough for a wrong time zone. A date further ahead would hold its subject's cool-down open.
CLOCK_SLACK = timedelta(days=1)
NOBODY = "[deleted]"

_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def too_large() -> Malformed:
    return Malformed("too_large", f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")


def too_deep() -> Malformed:
    return Malformed("too_deep", f"the record is nested over the limit of {MAX_DEPTH} levels")


def check_depth(valid_json: bytes) -> None:
    # Most records are flat, and looking is quicker than counting.
    if valid_json.find(b"{", 1) < 0 and valid_json.find(b"[") < 0:
        return
    if valid_json.count(b"{") + valid_json.count(b"[") > MAX_DEPTH:
        brackets = _JSON_STRING.sub(b"", valid_json).translate(None, _NOT_BRACKETS)
        if any(depth > MAX_DEPTH for depth in accumulate(1 if mark in b"[{" else -1 for mark in brackets)):
            raise too_deep()


def check_writing(subject: str, id: str) -> None:
    if not subject or subject.isspace() or subject == NOBODY:
        raise Malformed("bad_subject", "the subject is blank or deleted")
    if len(subject) > MAX_ID_LENGTH:
        raise Malformed("bad_subject", f"the subject is over the limit of {MAX_ID_LENGTH} characters")
    if len(id) > MAX_ID_LENGTH:
        raise Malformed("bad_id", f"the id is over the limit of {MAX_ID_LENGTH} characters")
