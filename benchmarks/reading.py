"""How fast each corpus format reads, and how much memory reading and replaying take.

    python benchmarks/reading.py DATA/composed/train.zip [--writings 1000000] [--against CHECKOUT] [--replay]

The corpus is the source's own subjects, repeated under new names. Each row runs in a process of its own. The rate is
by CPU time, from opening the files to the last writing, sorted and with its id, at the best of --repeats. --against
also reads the same files with another checkout's code. --replay needs MOODSTREAM_KAFKA.
"""

import csv
import resource
import subprocess
import sys
import time
import uuid
import zipfile
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count, groupby, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

import zstandard
from msgspec import json, structs

from agents.settings import load_settings
from streams.codec import decode_writing, encode
from streams.corpus.corpus import read_corpus
from streams.corpus.ordering import by_round
from streams.kafka import clients
from streams.kafka.replay import replay

HERE = Path(__file__).resolve().parents[1]
LONGEST_ARRAY = 300_000  # records, which keeps within the limit on one JSON document
# Linux's VmHWM is the peak of this program alone, where ru_maxrss starts from its parent's.
READ = """
import sys, time
from moodstream import read_corpus
start = time.process_time()
writings = sum(1 for _ in read_corpus(sys.argv[1]))
rate = writings / (time.process_time() - start)
print(rate, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""


def repeated(source, total):
    copies = (structs.replace(one, subject=f"{one.subject}-{copy}") for copy in count() for one in source)
    return islice(copies, total)


def write_xml(path, writings):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for subject, history in groupby(writings, lambda one: one.subject):
            body = "".join(
                f"<WRITING>\n\t<TITLE> {escape(one.title)} </TITLE>\n\t<DATE> {one.time:%Y-%m-%d %H:%M:%S} </DATE>\n"
                f"\t<INFO> reddit post </INFO>\n\t<TEXT> {escape(one.text)} </TEXT>\n</WRITING>\n"
                for one in history
            )
            archive.writestr(f"data/{subject}.xml", f"<INDIVIDUAL>\n<ID>{subject}</ID>\n{body}</INDIVIDUAL>\n")


def write_json_lines(path, writings):
    with path.open("wb") as file:
        file.writelines(encode(one) + b"\n" for one in writings)


def write_reddit(path, writings):
    others = {f"field_{number}": number for number in range(20)} | {"subreddit_id": "t5_1"}
    with zstandard.open(path, "wb") as file:
        for one in writings:
            record = {"author": one.subject, "body": one.text, "created_utc": int(one.time.timestamp()), "id": one.id}
            file.write(json.encode(record | others) + b"\n")


def write_csv(path, writings):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["subject", "date", "title", "text"])
        writer.writerows((one.subject, f"{one.time:%Y-%m-%d %H:%M:%S}", one.title, one.text) for one in writings)


def as_exported(one):
    """Another platform's record: other names for the parts, and keys that are none of them."""
    others = {"channel": "general", "likes": 3, "pinned": False}
    return {"message_id": one.id, "username": one.subject, "created_at": one.time, "content": one.text} | others


def write_export(path, writings):
    with path.open("wb") as file:
        file.writelines(json.encode(as_exported(one)) + b"\n" for one in writings)


def write_nested(path, writings):
    nested = {"tags": ["daily"], "reactions": [], "counts": {"up": 2, "down": 0}}
    with path.open("wb") as file:
        file.writelines(json.encode(as_exported(one) | nested) + b"\n" for one in writings)


def write_array(path, writings):
    path.write_bytes(json.encode([as_exported(one) for one in islice(writings, LONGEST_ARRAY)]))


def write_chat(path, writings):
    """Short lines with no ids, in which the authors take turns."""
    with path.open("wb") as file:
        for one in by_round(writings):
            file.write(json.encode({"subject": one.subject, "time": one.time, "text": one.text[:80]}) + b"\n")


FORMATS = {
    "xml.zip": write_xml,
    "jsonl": write_json_lines,
    "chat.jsonl": write_chat,
    "export.jsonl": write_export,
    "nested.jsonl": write_nested,
    "array.json": write_array,
    "reddit.zst": write_reddit,
    "csv": write_csv,
}


def read(checkout, path):
    """Writings a second and peak megabytes, with the code in that folder."""
    command = [sys.executable, "-c", READ, path]
    return tuple(map(float, subprocess.check_output(command, cwd=checkout).split()))


def send(path):
    kafka = replace(load_settings().kafka, prefix=f"reading-{uuid.uuid4().hex[:8]}")
    try:
        return replay(kafka, read_corpus(path))
    finally:
        with clients.admin(kafka) as admin:
            admin.delete_topics([kafka.topic("writings")])


def timed_replay(path):
    start = time.process_time()
    writings = send(path)
    return writings / (time.process_time() - start), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def report(name, results):
    cells = (f"{rate:>10,.0f} writings/s{megabytes:>7,.0f} MB" for rate, megabytes in results)
    print(f"{name:<22}{'   against'.join(cells)}", flush=True)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--writings", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--replay", action="store_true")
    options = parser.parse_args()
    source = list(read_corpus(options.source))

    values, now = [encode(one) for one in source], int(time.time() * 1000)
    start = time.process_time()
    for value in values:
        decode_writing(value, "topic:0:0", now)
    print(f"{'decode a record':<22}{(time.process_time() - start) / len(values) * 1e6:>10.1f} µs")

    for name in options.formats:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"corpus.{name}")
            FORMATS[name](path, repeated(source, options.writings))
            checkouts = list(filter(None, [HERE, options.against]))
            turns = [[read(checkout, path) for checkout in checkouts] for _ in range(options.repeats)]
            report(f"read {name}", map(max, zip(*turns, strict=True)))
            if options.replay and name == options.formats[0]:
                with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                    report(f"replay {name}", [pool.submit(timed_replay, path).result()])


if __name__ == "__main__":
    main()
