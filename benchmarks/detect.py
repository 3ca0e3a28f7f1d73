"""`detect` with the built-in model, beside the paper's DMEM and the fastest alternative, and how soon commands start.

    python -m benchmarks.detect DATA [--device cuda] [--corpus cssrs/test.zip] [--released CHECKOUT]

Every side goes from raw text to moods, tokenising included, with its model loaded beforehand. The baselines are slow,
so they read every nth subject, and their rate is scaled by characters to the whole corpus's mean length.

With `--released`, it times the whole command on wild/chat and wild/blogs instead, here and in that checkout.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from functools import partial
from itertools import count, groupby, islice
from pathlib import Path

import numpy as np
import torch
from msgspec import structs

from agents.detection.detector import Detector
from agents.detection.session import detect
from benchmarks.paper_baseline import WINDOW, stock_moods, untrained
from model_store.bundle import BUILT_IN, open_bundle
from model_store.devices import choose_device
from recipes.builtin.examples import rows
from streams.corpus.corpus import read_corpus

HERE = Path(__file__).parents[1]
CHAT_WRITINGS = 150_000
SAMPLE = HERE / "moodstream" / "sample" / "data" / "sample-01.xml"


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def served_rate(bundle, device, writings):
    """The median of three passes, each with a new detector so that no word is cached from the last."""
    rates = []
    for _ in range(3):
        detector = Detector(bundle, device=str(device))
        detector.advance({}, writings[:64], detector.encode(writings[:64]))
        rates.append(len(writings) / seconds(partial(list, detect(detector, writings))))
    return np.median(rates)


def baseline_rate(score, subjects, writings):
    some = subjects[:: max(1, sum(map(len, subjects)) // writings)]
    score([some[0][:8]])
    share = sum(len(text) for texts in some for text in texts) / sum(len(text) for texts in subjects for text in texts)
    return sum(map(len, subjects)) * share / seconds(partial(score, some))


def onnx_minilm():
    """MiniLM over concatenated windows in int8, sorted by length and cut at 256 tokens, all in its favour."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    fetch = partial(hf_hub_download, "Xenova/all-MiniLM-L6-v2")
    session = onnxruntime.InferenceSession(fetch("onnx/model_quantized.onnx"))
    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.enable_truncation(256)
    tokenizer.enable_padding()

    def score(subjects):
        windows = [" ".join(texts[max(0, n + 1 - WINDOW) : n + 1]) for texts in subjects for n in range(len(texts))]
        windows.sort(key=len)
        for start in range(0, len(windows), 8):
            encodings = tokenizer.encode_batch_fast(windows[start : start + 8])
            ids, mask = np.array([[one.ids, one.attention_mask] for one in encodings]).transpose(1, 0, 2)
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0].mean(1)

    return score


def command_seconds(*arguments, repeats, checkout=HERE):
    # With -P, the code comes from that checkout and not from the current folder.
    command, environ = (
        [sys.executable, "-P", "-m", "moodstream", *arguments],
        os.environ | {"PYTHONPATH": str(checkout)},
    )
    run = partial(subprocess.run, command, env=environ, check=True, capture_output=True)
    return float(np.median([seconds(run) for _ in range(repeats)]))


def beside_release(data, released, device):
    """The chat is repeated under new subjects' names. Nothing is remembered by its text, so that saves no work."""
    chat, blogs = (list(rows(data / "wild" / f"{name}.jsonl.xz")) for name in ("chat", "blogs"))
    repeated = (row | {"subject": f"{row['subject']}-{copy}"} for copy in count() for row in chat)
    for name, writings in {"chat": list(islice(repeated, CHAT_WRITINGS)), "blogs": blogs}.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "writings.jsonl")
            lines = (json.dumps({key: row[key] for key in ("subject", "time", "text")}) for row in writings)
            file.write_text("\n".join(lines))
            for side, checkout in {"this checkout": HERE, "the release": released}.items():
                taken = command_seconds("detect", file, "--json", "--device", device, repeats=1, checkout=checkout)
                report(f"{name}, {side}, writings/s", len(writings) / taken)


def report(name, figure):
    print(json.dumps({name: round(figure, 2)}), flush=True)


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="composed/test.zip")
    parser.add_argument("--device")
    parser.add_argument("--model", type=Path, default=BUILT_IN, help="a bundle's folder")
    parser.add_argument("--released", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    device, bundle, corpus = choose_device(options.device), open_bundle(options.model), options.data / options.corpus
    if options.released:
        beside_release(options.data, options.released.resolve(), str(device))
        return
    writings = list(read_corpus(corpus))
    subjects = [[f"{w.title} {w.text}" for w in group] for _, group in groupby(writings, lambda w: w.subject)]

    # One pass over the corpus is too short to time on a GPU.
    copies = range(4 if device.type == "cuda" else 1)
    many = [structs.replace(writing, subject=f"{writing.subject}-{n}") for n in copies for writing in writings]
    report("detect, writings/s", served := served_rate(bundle, device, many))
    stock = partial(stock_moods, device=device, model=untrained(subjects, len(bundle.manifest.conditions)))
    if device.type == "cuda":
        baselines = {
            "stock DMEM, batch 128": (partial(stock, batch=128), 4000),
            "stock DMEM, batch 1,024": (partial(stock, batch=1024), 12_000),
            "stock DMEM, fp16, batch 4,096": (partial(stock, batch=4096, dtype=torch.half), 24_000),
        }
    else:
        baselines = {"stock DMEM, batch 128": (stock, 800), "MiniLM, int8 ONNX Runtime": (onnx_minilm(), 1600)}
    for name, (score, sampled) in baselines.items():
        report(f"{name}, writings/s", rate := baseline_rate(score, subjects, sampled))
        report(f"detect against {name}", served / rate)

    chosen = ("--model", options.model, "--device", str(device))
    report("the whole command, writings/s", len(writings) / command_seconds("detect", corpus, *chosen, repeats=1))
    if device.type == "cpu":
        report("--help, s", command_seconds("--help", repeats=9))
        report("detect on a tiny file, s", command_seconds("detect", SAMPLE, *chosen, repeats=5))


if __name__ == "__main__":
    main()
