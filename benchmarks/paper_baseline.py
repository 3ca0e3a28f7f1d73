"""The paper's DMEM as anyone would write it in stock PyTorch: packed nn.LSTM over concatenated windows of 5.

It is given every fair advantage: each writing is tokenised once, and batches are padded by NumPy.
"""

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

WINDOW = 5


class StockDmem(nn.Module):
    def __init__(self, words, width=400, hidden=1150, conditions=1):
        super().__init__()
        self.words = nn.Embedding(words, width)
        sizes = ((width, hidden), (hidden, hidden), (hidden, width))
        self.layers = nn.ModuleList(nn.LSTM(wide, out // 2, bidirectional=True) for wide, out in sizes)
        self.attention = nn.Linear(width, conditions, bias=False)
        self.classifiers = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * width, 100), nn.ReLU(), nn.Linear(100, 1)) for _ in range(conditions)
        )

    def forward(self, ids, lengths):
        """[windows, tokens] and the lengths, on the CPU -> [windows, conditions] moods."""
        packed = pack_padded_sequence(self.words(ids), lengths, batch_first=True, enforce_sorted=False)
        for layer in self.layers:
            packed = layer(packed)[0]
        states, lengths = pad_packed_sequence(packed, batch_first=True)[0], lengths.to(ids.device)[:, None]
        padding = (torch.arange(ids.shape[1], device=ids.device) >= lengths)[..., None]
        attended = self.attention(states).masked_fill(padding, -torch.inf).softmax(1).transpose(1, 2) @ states
        pooled = torch.cat([states.masked_fill(padding, -torch.inf).amax(1), states.sum(1) / lengths], 1)
        logits = [judge(torch.cat([attended[:, c], pooled], 1)) for c, judge in enumerate(self.classifiers)]
        return torch.cat(logits, 1).float().sigmoid()


def untrained(subjects, conditions=1):
    """A model at the paper's sizes, and a tokenizer for these subjects. Speed does not depend on the weights."""
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordLevelTrainer(min_frequency=3, special_tokens=["[UNK]"], show_progress=False)
    tokenizer.train_from_iterator((text for texts in subjects for text in texts), trainer)
    torch.manual_seed(0)
    return StockDmem(tokenizer.get_vocab_size(), conditions=conditions), tokenizer


@torch.inference_mode()
def stock_moods(subjects, device="cpu", batch=128, dtype=torch.float32, model=None):
    """[writings with text, conditions] moods of `subjects`, each a list of texts, in order.

    `model` is a StockDmem and its tokenizer. When timing, make it beforehand with `untrained`.
    """
    dmem, tokenizer = model or untrained(subjects)
    with torch.inference_mode(False):
        dmem.to(device, dtype).eval()
    encodings = iter(tokenizer.encode_batch_fast([text for texts in subjects for text in texts]))
    windows = []
    for texts in subjects:
        writings = [np.array(ids) for _ in texts if (ids := next(encodings).ids)]
        windows += [np.concatenate(writings[max(0, n + 1 - WINDOW) : n + 1]) for n in range(len(writings))]
    moods = []
    for start in range(0, len(windows), batch):
        some = windows[start : start + batch]
        lengths = np.array([len(window) for window in some])
        ids = np.zeros((len(some), lengths.max()), np.int64)
        ids[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(some)
        moods.append(dmem(torch.from_numpy(ids).to(device), torch.from_numpy(lengths)))
    return torch.cat(moods).cpu().numpy()
