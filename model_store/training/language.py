"""ULMFiT's first two stages: the AWD-LSTM as a language model, on general text and then on the task's.

Stacked Bi-LSTM layers would read the next token from their backward half. So the directions are kept apart here, and
a token is predicted from the forward state before it and the backward state after it.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from torch import Tensor
from torch.nn import functional

from model_store.encoders.awd_lstm import AwdLstm, locked_dropout
from model_store.tokens import TOKEN, Vocabulary
from model_store.training.settings import Settings
from model_store.training.stage import Stage, layer_groups

SPAN = 70  # tokens in a row, as in AWD-LSTM
_OUTPUT_DROPOUT = 0.1
_ACTIVATION, _CHANGE = 2.0, 1.0  # AWD-LSTM's penalties on large states, and on large steps between states
_ROWS = {"cpu": 32, "cuda": 128}  # whose scores over the whole vocabulary are held at once
_ROWS_SCORED = {"cpu": 3, "cuda": 128}  # at a time. On a CPU, larger arrays cost more to allocate than to fill.
_TEXTS = 4096  # tokenised at once
_UNKNOWN = "[UNK]"


def learn_vocabulary(texts: Iterable[str], words: int) -> Vocabulary:
    """The tokens seen more than twice, up to the commonest `words`."""
    tokenizer = Tokenizer(models.WordLevel(unk_token=_UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordLevelTrainer(
        vocab_size=words, min_frequency=3, special_tokens=[_UNKNOWN], show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return Vocabulary(tokenizer.to_str())


def language_stages(
    encoder: AwdLstm, vocabulary: Vocabulary, general: Sequence[str], task: Sequence[str], settings: Settings
) -> Iterator[Stage]:
    plans = (
        ("General language model", general, settings.general_epochs, settings.general_steps, 1.0),
        ("Task language model", task, settings.task_epochs, settings.task_steps, settings.decay),
    )
    for name, texts, epochs, most, decay in plans:
        if not (epochs and texts):
            continue
        chunks = (b"".join(vocabulary.encode(texts[at : at + _TEXTS])) for at in range(0, len(texts), _TEXTS))
        stream = np.frombuffer(b"".join(chunks), TOKEN)
        whole_pass = ceil(len(stream) / SPAN / settings.language_batch)
        # The embedding is also the output layer, and so learns at the highest rate.
        embedding, *layers = layer_groups(encoder)
        groups = [(group, settings.language_rate / decay**n) for n, group in enumerate([embedding, *layers[::-1]])]
        losses = _Losses(encoder, stream, settings.language_batch)
        yield Stage(name, epochs, min(most or whole_pass, whole_pass), groups, losses, clip=0.25, rates="language_rate")


def contexts(states: Tensor) -> Tensor:
    """[N, T, D] states with the directions apart -> [N, T - 2, D], from which to predict all tokens but the ends."""
    forward, backward = states.chunk(2, -1)
    return torch.cat([forward[:, :-2], backward[:, 2:]], -1)


class _Losses:
    def __init__(self, encoder: AwdLstm, stream: NDArray[np.int32], rows: int) -> None:
        self.encoder, self.stream, self.rows = encoder, stream, rows
        # A fixed output bias of log frequencies saves learning them, and leaves the encoder as the only weights.
        counts = np.bincount(stream, minlength=encoder.words.num_embeddings) + 0.5
        self.bias = torch.from_numpy(np.log(counts / counts.mean())).to(encoder.words.weight)

    def __call__(self, rng: np.random.Generator) -> Iterator[Tensor]:
        places = rng.integers(len(self.stream), size=(self.rows, 1)) + np.arange(SPAN + 2)
        batch = torch.from_numpy(self.stream.take(places, mode="wrap")).to(self.bias.device).long()
        for ids in torch.split(batch, _ROWS[batch.device.type]):
            states = self.encoder(ids, torch.ones_like(ids, dtype=torch.bool), apart=True).float()
            dropped = locked_dropout(contexts(states), _OUTPUT_DROPOUT, self.encoder.training)
            size = _ROWS_SCORED[batch.device.type]
            entropy = sum(map(self._entropy, torch.split(dropped, size), torch.split(ids[:, 1:-1], size)))
            penalty = _ACTIVATION * dropped.square().mean() + _CHANGE * states.diff(dim=1).square().mean()
            yield (entropy / SPAN + penalty * len(ids)) / self.rows

    def _entropy(self, states: Tensor, wanted: Tensor) -> Tensor:
        scores = functional.linear(states.flatten(0, 1), self.encoder.words.weight, self.bias)
        return functional.cross_entropy(scores, wanted.flatten(), reduction="sum")
