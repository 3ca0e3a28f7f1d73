"""How quickly the author's own words are found: in real writings, and in the worst input that fits in a record.

    python -m benchmarks.text DATA [--baseline FILE.py]

Times are CPU time on one core. --baseline is another module with a `normalise(title, text)`, to time beside this one.
"""

import json
import lzma
import runpy
import time
from argparse import ArgumentParser
from pathlib import Path

from model_store.text import normalise, own_words, passages
from streams.corpus.corpus import read_corpus

HOSTILE = (
    ".",
    "[",
    "]",
    ">",
    ">\n",
    "*a ",
    "&amp;",
    "a\u200b",
    "aо ",
    "<b>",
    "<blockquote>",
    "[quote]",
    "[quote]a[/quote]",
)


def in_passages(title, text):
    return passages(own_words(title, text))


def seconds(read, writings):
    started = time.process_time()
    for title, text in writings:
        read(title, text)
    return time.process_time() - started


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", type=Path)
    options = parser.parse_args()
    readers = {"normalise": normalise, "own_words": own_words, "passages": in_passages}
    if options.baseline:
        readers["baseline"] = runpy.run_path(options.baseline)["normalise"]
    with lzma.open(options.data / "posts" / "train.jsonl.xz") as lines:
        corpora = {"posts/train": [("", json.loads(line)["text"]) for line in lines]}
    corpora["composed/train"] = [(one.title, one.text) for one in read_corpus(options.data / "composed" / "train.zip")]
    for corpus, writings in corpora.items():
        for name, read in readers.items():
            rate = len(writings) / min(seconds(read, writings) for _ in range(3))
            print(f"{corpus:<16}{name:<12}{rate:>9,.0f}/s{sum(not read(*one) for one in writings):>6} empty")
    for unit in HOSTILE:
        # Short repeats stay under the limit on marks, and so reach the parsers.
        texts = (unit * repeats for repeats in (1600, 2400, 4900, 990_000 // len(unit)))
        print(f"{unit!r:<28}{1000 * max(seconds(in_passages, [('', text)]) for text in texts):>9.0f} ms at worst")


if __name__ == "__main__":
    main()
