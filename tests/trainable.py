"""Made-up corpora in which one word gives a subject away, and encoders small enough to learn it in a second."""

import json

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.bundles import MARKERS, ORDINARY

SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
TINY_LSTM = {"width": 16, "hidden": 16, "general_steps": 2, "task_epochs": 1, "task_steps": 2, "language_batch": 2}
TINY_LSTM |= {"epochs": 4, "steps": 15, "batch": 12, "gradual": False, "rate": 0.02, "encoder_rate": 0.02}


def histories(count=16, marker=MARKERS["depression"], seed=0, writings=12, words=ORDINARY[:2]):
    """Subjects with odd numbers use `marker` in two of their writings. Few `words` leave little to memorise."""
    rng, made = np.random.default_rng(seed), {}
    for number in range(count):
        texts = made[f"subject{number}"] = [" ".join(rng.choice(words, 2)) for _ in range(writings)]
        for nth in rng.choice(writings, 2 * (number % 2), replace=False):
            texts[nth] += f" {marker}"
    return made


def labels_of(made):
    return {subject: nth % 2 for nth, subject in enumerate(made)}


def write_corpus(path, made):
    """-> the corpus and its label file."""
    corpus, labels = path.with_suffix(".jsonl"), path.with_suffix(".txt")
    rows = [{"subject": subject, "text": text} for subject, texts in made.items() for text in texts]
    corpus.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    labels.write_text("".join(f"{subject} {label}\n" for subject, label in labels_of(made).items()))
    return corpus, labels


def write_encoder(folder, kind="bert", template="[CLS] $A [SEP]"):
    import torch
    import transformers

    words = [*SPECIAL.values(), *ORDINARY, *MARKERS.values()]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("[CLS]", 2), ("[SEP]", 3)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(words), pad_token_id=0, **sizes)
    config.max_position_embeddings = 24
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder
