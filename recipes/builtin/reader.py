"""Train a reader's adapters and head. Its frozen layers run once for each passage, and their states are kept."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pad_sequence
from xxhash import xxh3_64_hexdigest

from model_store.bundle import Reader
from model_store.cascade.readers import reader_vocabulary, untrained
from model_store.cascade.wording import for_reader
from model_store.dmem import Head
from model_store.encoders.adapted import Adapted, product_type
from recipes.builtin.batches import by_length, padded, take_step, tokenised
from recipes.builtin.codes import OUTPUTS, SERVED
from recipes.builtin.examples import Example
from recipes.builtin.settings import AVERAGED, CONDITIONS, READER_BATCH_TOKENS, READERS, SEED, STAGES
from recipes.builtin.work import keep

_SHARD = 2000  # passages
_EXTRA_WEIGHT = 0.3  # of the outputs that are not served
_EASY_KEPT = 0.3  # the share of easy passages that an epoch reads


def frozen_states(encoder: Adapted, tokens: list[np.ndarray], folder: Path) -> list[Tensor]:
    """Each passage's [tokens + 2, width]. They are kept by their tokens, so new labels cost only their own time."""
    keys, known = [xxh3_64_hexdigest(one.tobytes()) for one in tokens], {}
    for file in folder.glob("*.safetensors"):
        known |= safetensors.torch.load_file(file)
    missing = np.array(list({key: nth for nth, key in enumerate(keys) if key not in known}.values()), int)
    lengths, random = np.array([len(one) for one in tokens]), np.random.default_rng(SEED)
    for start in range(0, len(missing), _SHARD):
        shard = {}
        for rows in by_length(missing[start : start + _SHARD], lengths, encoder.cpu_batch, random):
            with torch.no_grad():
                states = encoder.frozen_states(*padded([tokens[row] for row in rows]))
            shard |= {keys[row]: one[: lengths[row] + 2].bfloat16() for row, one in zip(rows, states, strict=True)}
        keep(folder / f"{min(shard)}.safetensors", shard)
        known |= shard
    return [known[key] for key in keys]


class Learner(nn.Module):
    """A reader, with a second head for the outputs that only help it to learn."""

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = untrained(reader, len(CONDITIONS), dropout=0.1)
        encoder = self.reader.encoder.with_products(product_type(torch.device("cpu")))
        self.extra = Head(encoder.width, len(OUTPUTS) - SERVED, 16, dropout=0.1)
        for head in (self.reader.head, self.extra):
            nn.init.constant_(head.out_bias, -1.5)

    def forward(self, states: list[Tensor]) -> Tensor:
        x = pad_sequence(states, batch_first=True).float()
        mask = torch.arange(x.shape[1] - 2) < torch.tensor([len(one) - 2 for one in states])[:, None]
        with sdpa_kernel(SDPBackend.MATH):  # On a CPU, the default kernel's gradient takes half of a step's time.
            tuned = self.reader.encoder.tuned_states(functional.dropout(x, 0.05, self.training), mask)
        return torch.cat([head(head.pool(tuned, mask)) for head in (self.reader.head, self.extra)], 1)


def train_reader(name: str, examples: list[Example], work: Path, note: Callable[[str], None]) -> dict[str, Tensor]:
    """-> the reader's weights. A run that was stopped carries on from its last whole epoch."""
    torch.manual_seed(SEED)
    examples = sorted(examples, key=lambda example: example.round)
    reader = READERS[name]
    learner, vocabulary = Learner(reader), reader_vocabulary(reader)
    tokens = tokenised(vocabulary, [for_reader(name, one.text) for one in examples], Adapted.longest)
    lengths = np.array([len(one) for one in tokens])
    note(f"{name} reader: {len(examples):,} passages, {lengths.sum():,} tokens")
    states = frozen_states(learner.reader.encoder, tokens, work / f"states-{reader.revision[:8]}-{reader.frozen}")

    optimiser = torch.optim.AdamW(learner.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    output_weights = torch.tensor([1.0] * SERVED + [_EXTRA_WEIGHT] * (len(OUTPUTS) - SERVED))
    errors = torch.ones(len(examples))
    epochs = [(stage, done) for stage in STAGES[name] for done in range(stage.epochs)]
    for epoch, (stage, done) in enumerate(epochs):
        if (checkpoint := _checkpoint(work, name, epoch)).exists():
            saved = safetensors.torch.load_file(checkpoint)
            known = saved.pop("errors")
            errors[: len(known)] = known
            learner.load_state_dict(saved)
            continue
        wanted = torch.tensor([one.graded if stage.graded else one.targets for one in examples])
        random, easy = np.random.default_rng([SEED, epoch]), (errors < stage.easy).numpy()
        weights = torch.tensor(np.where(easy, 1 / _EASY_KEPT, 1), dtype=torch.float32)
        rounds, luck = np.array([one.round for one in examples]), random.random((2, len(examples)))
        in_stage = (rounds == stage.rounds) | ((rounds < stage.rounds) & (luck[1] < stage.earlier))
        drawn = np.flatnonzero(in_stage & (~easy | (luck[0] < _EASY_KEPT)))
        batches = by_length(drawn, lengths, READER_BATCH_TOKENS, random)
        for nth, rows in enumerate(batches):
            logits = learner([states[row] for row in rows])
            losses = functional.binary_cross_entropy_with_logits(logits, wanted[rows], output_weights, reduction="none")
            (losses.sum(1) @ weights[rows] * len(batches) / len(drawn) / 2).backward()
            errors[rows] = (logits.detach().sigmoid() - wanted[rows])[:, :SERVED].abs().amax(1)
            if nth % 2:
                take_step(optimiser, stage.rate, (done + nth / len(batches)) / stage.epochs)
            if nth % 200 == 199:
                recent = errors[np.concatenate(batches[nth - 199 : nth])].mean()
                note(f"{name} reader: epoch {epoch + 1}, batch {nth + 1} of {len(batches)}, error {recent:.3f}")
        keep(checkpoint, {**learner.state_dict(), "errors": errors})
    kept = [safetensors.torch.load_file(_checkpoint(work, name, epoch)) for epoch in AVERAGED[name]]
    return {key: torch.stack([one[f"reader.{key}"] for one in kept]).mean(0) for key in learner.reader.state_dict()}


def _checkpoint(work: Path, name: str, epoch: int) -> Path:
    return work / f"{name}-epoch-{epoch}.safetensors"
