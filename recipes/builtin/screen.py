"""Train the screen, which gives each condition's log-odds, and those that a passage is not in English."""

from collections.abc import Callable

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from model_store.cascade.readers import reader_vocabulary
from model_store.cascade.wording import ENGLISH, for_reader
from model_store.deciders import Floats
from model_store.dmem import Dmem
from model_store.encoders.adapted import Adapted
from model_store.encoders.convolutional import Convolutional
from model_store.hub import hub_file
from model_store.scorer import Scorer
from recipes.builtin.batches import by_length, padded, take_step, tokenised
from recipes.builtin.examples import Example
from recipes.builtin.settings import CONDITIONS, READERS, SCREEN, SEED

_AXES = 256


def new_screen(words: int) -> Dmem:
    encoder = Convolutional(words, SCREEN.embedding, SCREEN.width, SCREEN.reach, Adapted.longest)
    return Dmem(encoder, len(CONDITIONS) + 1, SCREEN.hidden, dropout=0.1)


def train_screen(examples: list[Example], ordinary: list[Example], note: Callable[[str], None]) -> dict[str, Tensor]:
    """-> the screen's weights. Each epoch has all of `examples`, and a new draw from `ordinary`."""
    torch.manual_seed(SEED)
    random, source, everything = np.random.default_rng(SEED), _pretrained_words(), examples + ordinary
    screen = new_screen(len(source))
    vocabulary = reader_vocabulary(READERS[ENGLISH])
    tokens = tokenised(vocabulary, [for_reader(ENGLISH, one.text) for one in everything], Adapted.longest)
    lengths = np.array([len(one) for one in tokens])
    wanted = torch.tensor([(*one.graded[: len(CONDITIONS)], one.foreign) for one in everything])

    # The word table is a learnt map of the reader's plus a correction, so that rare words move with common ones.
    projection, correction = nn.Linear(_AXES, SCREEN.embedding, bias=False), screen.encoder.words
    nn.init.zeros_(correction.weight)
    nn.init.constant_(screen.head.out_bias, -5)
    optimiser = torch.optim.AdamW([*screen.parameters(), projection.weight], weight_decay=0.05, fused=True)
    for epoch in range(SCREEN.epochs):
        drawn = len(examples) + random.permutation(len(ordinary))[: SCREEN.unlabelled]
        batches = by_length(np.concatenate([np.arange(len(examples)), drawn]), lengths, SCREEN.batch_tokens, random)
        for nth, rows in enumerate(batches):
            ids, mask = padded([tokens[row] for row in rows])
            kept = torch.rand(*ids.shape, 2) > torch.tensor([SCREEN.word_dropout, 0.3])
            embedded = (projection(source[ids]) + correction(ids) * kept[..., 1:]) * kept[..., :1]
            logits = screen.head(screen.head.pool(screen.encoder.read(embedded, mask), mask))
            (functional.binary_cross_entropy_with_logits(logits, wanted[rows], reduction="sum") / 100).backward()
            if nth % 2:
                take_step(optimiser, SCREEN.rate, (epoch + nth / len(batches)) / SCREEN.epochs)
        note(f"screen: epoch {epoch + 1} of {SCREEN.epochs}")
    correction.weight.data += projection(source).detach()
    return screen.state_dict()


def screen_log_odds(weights: dict[str, Tensor], examples: list[Example]) -> Floats:
    screen, vocabulary = new_screen(len(weights["encoder.words.weight"])), reader_vocabulary(READERS[ENGLISH])
    screen.load_state_dict(weights)
    tokens = tokenised(vocabulary, [for_reader(ENGLISH, one.text) for one in examples], Adapted.longest)
    return Scorer(screen, vocabulary).log_odds([one.tobytes() for one in tokens])


def _pretrained_words() -> Tensor:
    """The English reader's word table, along its main axes."""
    reader = READERS[ENGLISH]
    with safe_open(hub_file(reader.repository, reader.revision, "model.safetensors"), "pt") as file:
        words = file.get_tensor("embeddings.word_embeddings.weight")
    words = functional.normalize(words - words.mean(0), dim=1)
    projected = words @ torch.linalg.eigh(words.T @ words)[1][:, -_AXES:]
    return projected / projected.std()
