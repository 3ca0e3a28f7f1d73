"""The model that a run starts from."""

from collections.abc import Iterable, Sequence

import torch
from tokenizers import Tokenizer

from model_store.bundle import Bundle
from model_store.dmem import Dmem
from model_store.encoders.awd_lstm import AwdLstm
from model_store.tokens import Vocabulary
from model_store.training.language import learn_vocabulary
from model_store.training.settings import AWD_LSTM, Settings
from model_store.weights import load_model


def new_model(settings: Settings, conditions: int, texts: Iterable[str]) -> tuple[Dmem, Vocabulary]:
    """An AWD-LSTM takes its vocabulary from `texts`."""
    if settings.encoder == AWD_LSTM:
        vocabulary = learn_vocabulary(texts, settings.words)
        # Matrix products on a GPU are far slower at sizes that are no multiple of 8.
        words = -(-Tokenizer.from_str(vocabulary.definition).get_vocab_size() // 8) * 8
        return Dmem(AwdLstm(words, settings.width, settings.hidden, settings.piece), conditions), vocabulary
    from model_store.encoders.hugging_face import HuggingFace  # takes seconds

    encoder, vocabulary = HuggingFace.pretrained(settings.encoder)
    return Dmem(encoder, conditions), vocabulary


def continued_model(bundle: Bundle, conditions: Sequence[str]) -> tuple[Dmem, Vocabulary]:
    """A bundle's encoder, with its classifiers for the conditions that it knows and new ones for the rest.

    Of a cascade, these are the screen's.
    """
    old, vocabulary = load_model(bundle)
    model, known = Dmem(old.encoder, len(conditions), bundle.manifest.hidden), bundle.manifest.conditions
    with torch.no_grad():
        # Every weight of the head is laid out condition by condition.
        for new, learnt in zip(model.head.parameters(), old.head.parameters(), strict=True):
            for condition in set(conditions) & set(known):
                row = learnt.view(old.head.shape[0], -1)[known.index(condition)]
                new.view(len(conditions), -1)[conditions.index(condition)] = row
    return model, vocabulary
