"""The paper's own model as moodstream serves it, against the same weights in stock PyTorch at its best batch size.

    python benchmarks/paper_speed.py DATA [--device cuda] [--model FOLDER]

Both sides go from normalised text to moods. Without a trained `awd-lstm`, `concat` bundle the weights are random,
which times as well but says little about how closely the moods agree.
"""

import argparse
import json
import sys
import time
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.paper_baseline import StockDmem, stock_moods
from model_store.bundle import open_bundle
from model_store.devices import choose_device
from model_store.encoders.products import quickest_product
from model_store.scorer import Scorer
from model_store.training.job import read_histories
from model_store.training.settings import PRESETS
from model_store.training.start import new_model
from model_store.weights import load_model
from streams.corpus.corpus import read_corpus

WRITINGS = {"cpu": 600, "cuda": 16_000}
STOCK_BATCHES = {"cpu": (32, 128, 512), "cuda": (2048, 4096, 8192)}
SUBJECTS_AT_ONCE = 200


def as_stock(model, vocabulary):
    config, head = model.encoder.config, model.head
    conditions, hidden = head.shape
    stock = StockDmem(config["vocabulary"], config["width"], config["hidden"], conditions)
    weights = model.encoder.state_dict() | {"attention.weight": head.attention.weight}
    for c in range(conditions):
        rows = slice(c * hidden, (c + 1) * hidden)
        blocks = [head.from_attended[c].T, head.from_peak.weight[rows], head.from_mean.weight[rows]]
        layers = {"0.weight": torch.cat(blocks, 1), "0.bias": head.from_peak.bias[rows]}
        layers |= {"2.weight": head.out[c, None], "2.bias": head.out_bias[c, None]}
        weights |= {f"classifiers.{c}.{name}": weight for name, weight in layers.items()}
    stock.load_state_dict(weights)
    return stock, Tokenizer.from_str(vocabulary.definition)


def served_moods(scorer, subjects):
    parts = [scorer.series(subjects[at : at + SUBJECTS_AT_ONCE]) for at in range(0, len(subjects), SUBJECTS_AT_ONCE)]
    return np.vstack([np.array([np.concatenate([one.moods for one in c]) for c in part]).T for part in parts])


def timed(score, subjects, repeats):
    """Writings a second in the best of `repeats` after a warm-up, and the moods."""
    score([subjects[0][:8]])
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        moods = score(subjects)
        seconds.append(time.perf_counter() - began)
    return round(sum(map(len, subjects)) / min(seconds), 1), moods


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds composed/test.zip")
    parser.add_argument("--device")
    parser.add_argument("--model", type=Path, help="a bundle's folder")
    parser.add_argument("--writings", type=int, help="about how many to score")
    parser.add_argument("--batches", type=int, nargs="+", help="the batch sizes to try in stock PyTorch")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    device = choose_device(options.device)

    writings = islice(read_corpus(options.data / "composed" / "test.zip"), options.writings or WRITINGS[device.type])
    subjects = list(read_histories(writings).values())
    if options.model:
        model, vocabulary = load_model(open_bundle(options.model))
        # Stock PyTorch reads a window whole, so both sides must.
        model.encoder.longest = PRESETS["paper"].piece
    else:
        torch.manual_seed(0)
        model, vocabulary = new_model(PRESETS["paper"], 1, (text for texts in subjects for text in texts))

    stock, rates = as_stock(model, vocabulary), {}
    for batch in options.batches or STOCK_BATCHES[device.type]:
        rates[batch], expected = timed(
            lambda some, batch=batch: stock_moods(some, device, batch, model=stock), subjects, options.repeats
        )
        print(f"stock PyTorch, batch {batch}: {rates[batch]} writings/s", file=sys.stderr)
        torch.cuda.empty_cache()
    # A GPU has one way to serve. On a CPU, training measures how much rounding a model bears: these stand for each.
    errors = (
        {"float16": None} if device.type == "cuda" else {quickest_product(e).__name__: e for e in (None, 0.02, 0.0)}
    )
    served, measured = {}, model.encoder.config["int8_error"]
    for name, error in errors.items():
        model.encoder.config["int8_error"] = error
        scorer = Scorer(deepcopy(model).to(device), vocabulary, "concat")
        rate, moods = timed(partial(served_moods, scorer), subjects, options.repeats)
        gaps = np.abs(moods - expected)
        served[name] = {
            "per_second": rate,
            "ratio": round(rate / max(rates.values()), 2),
            "mood_difference": {"mean": gaps.mean(), "p99": np.percentile(gaps, 99), "largest": gaps.max()},
        }
    result = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "threads": torch.get_num_threads(),
        "weights": "trained" if options.model else "random",
        "writings": sum(map(len, subjects)),
        "stock_per_second": rates,
        "served": served,
        "int8_error": measured,
        "served_by_default": "float16" if device.type == "cuda" else quickest_product(measured).__name__,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
