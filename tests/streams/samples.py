"""One tiny model-written corpus, and the means to save it in each format."""

import csv
import io
import json
from datetime import UTC, datetime
from xml.sax.saxutils import escape

from streams.corpus.corpus import Options, read_corpus
from streams.records import Alert, Evidence

# subject, time, title, text. Ann says the same thing twice, and two things in one second.
ROWS = [
    ("ann_1", "2018-01-21 05:36:14", "Café day", 'Tea & cake, then a "long" walk'),
    ("ann_1", "2018-01-22 17:50:00", "", "Thanks"),
    ("ann_1", "2018-01-22 17:50:00", "", "Two lines;\nthe second is <here>"),
    ("ann_1", "2018-02-03 09:00:00", "", "Thanks"),
    ("bob_2", "2018-01-02 08:00:00", "A title alone", ""),
    ("bob_2", "2018-03-04 23:59:59", "", "[deleted]"),
]
ANN, BOB = ROWS[:4], ROWS[4:]


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def as_xml(rows, subject=None):
    writings = "".join(
        f"<WRITING>\n\t<TITLE> {escape(title)} </TITLE>\n\t<DATE> {time} </DATE>\n\t<INFO> reddit post </INFO>\n"
        f"\t<TEXT> {escape(text)} </TEXT>\n</WRITING>\n"
        for _, time, title, text in rows
    )
    return f"<INDIVIDUAL>\n<ID>{subject or rows[0][0]}</ID>\n{writings}</INDIVIDUAL>\n"


def as_table(rows, header=("subject", "date", "title", "text"), **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows([header, *rows])
    return out.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_records(rows):
    return [{"subject": s, "time": time and moment(time).isoformat(), "title": t, "text": x} for s, time, t, x in rows]


def as_reddit(rows):
    return [
        {"author": subject, "created_utc": int(moment(time).timestamp()), "score": 1, "gildings": {}}
        | ({"title": title, "selftext": text} if title else {"body": text})
        for subject, time, title, text in rows
    ]


def save(folder, files):
    """Returns the file if there is one with no folder in its name, and otherwise `folder`."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path if len(files) == 1 and "/" not in name else folder


def rows_of(path, **options):
    return [
        (one.subject, one.time and f"{one.time:%Y-%m-%d %H:%M:%S}", one.title, one.text)
        for one in read_corpus(path, Options(**options))
    ]


def ids_of(path):
    return [one.id for one in read_corpus(path)]


def alert(id, subject="ann", condition="depression"):
    time = moment("2024-01-31 18:05:00")
    return Alert(
        id=id,
        subject=subject,
        condition=condition,
        time=time,
        writing_id="w7",
        writings_seen=7,
        probability=0.93,
        moods=(0.0, 0.5, 1.0),
        evidence=(Evidence("w7", time, "topic:0:7", 0.9),),
        decider="sequential",
        model="builtin@1",
    )
