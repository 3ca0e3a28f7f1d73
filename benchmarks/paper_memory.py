"""Peak memory of `moodstream train` on 1,000,000 writings: composed/train, repeated under new subject ids.

    python benchmarks/paper_memory.py DATA [flags for train]

Memory does not grow with the steps, so flags such as `--set steps=3 --epochs 1` only save time.
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from streams.corpus.corpus import read_corpus
from streams.corpus.labels import read_labels

WRITINGS = 1_000_000


def main(data, *flags):
    labels = read_labels(Path(data, "composed", "train.anorexia.txt"))
    writings = [one for one in read_corpus(Path(data, "composed", "train.zip")) if one.subject in labels]
    with tempfile.TemporaryDirectory() as scratch:
        corpus, label_file, copied = Path(scratch, "corpus.jsonl"), Path(scratch, "labels.txt"), {}
        with corpus.open("w") as file:
            for copy, one in islice(((copy, one) for copy in count() for one in writings), WRITINGS):
                copied[subject := f"{one.subject}-{copy}"] = labels[one.subject]
                print(json.dumps({"subject": subject, "title": one.title, "text": one.text}), file=file)
        label_file.write_text("".join(f"{subject} {label}\n" for subject, label in copied.items()))
        train = ["train", corpus, f"--labels=anorexia={label_file}", "--name=large", "--home", scratch, *flags]
        subprocess.run([sys.executable, "-m", "moodstream", *train], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"peak memory {used.ru_maxrss * 1024 / 1e9:.2f} GB, {used.ru_utime + used.ru_stime:.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
