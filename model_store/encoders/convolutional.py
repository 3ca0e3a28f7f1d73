"""One convolution over word vectors: each token is seen with its neighbours. Quick enough to screen everything."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_store.encoders import Encoder


class Convolutional(Encoder):
    kind = "convolutional"
    cpu_batch = 4096

    def __init__(self, vocabulary: int, embedding: int, width: int, reach: int, longest: int) -> None:
        """A token's state depends on the `reach` tokens to each side of it."""
        super().__init__()
        self.config = {"vocabulary": vocabulary, "embedding": embedding, "width": width, "reach": reach}
        self.config["longest"] = self.longest = longest
        self.width, self.reach = width, reach
        self.words = nn.Embedding(vocabulary, embedding)
        self.mix = nn.Linear((2 * reach + 1) * embedding, width)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.read(self.words(ids), mask)

    def read(self, embedded: Tensor, mask: Tensor) -> Tensor:
        padded = functional.pad(embedded * mask[..., None], (0, 0, self.reach, self.reach))
        neighbourhoods = padded.flatten(1).unfold(1, self.mix.in_features, embedded.shape[2])
        states: Tensor = self.mix(neighbourhoods.contiguous()).relu_()
        return states

    def for_serving(self) -> Encoder:
        return _Tabulated(self)


class _Tabulated(Encoder):
    """The same states from sums alone: what each word adds from each place in a neighbourhood is worked out once."""

    table: Tensor

    def __init__(self, trained: Convolutional) -> None:
        super().__init__()
        self.kind, self.config, self.cpu_batch = trained.kind, trained.config, trained.cpu_batch
        self.width, self.longest, self.reach = trained.width, trained.longest, trained.reach
        words = functional.pad(trained.words.weight, (0, 0, 0, 1))  # The last row, of zeros, is for padding.
        self.padding = len(words) - 1
        table = torch.einsum("ve,dpe->vpd", words, trained.mix.weight.view(self.width, -1, words.shape[1]))
        table[:, 0] += trained.mix.bias
        self.register_buffer("table", table.flatten(0, 1), persistent=False)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        places = 2 * self.reach + 1
        padded = functional.pad(ids.where(mask, self.padding), (self.reach, self.reach), value=self.padding)
        rows = padded.unfold(1, places, 1) * places + torch.arange(places, device=ids.device)
        return functional.embedding_bag(rows.flatten(0, 1), self.table, mode="sum").relu_().view(*ids.shape, -1)
