"""One convolution over word vectors: each token is seen with its neighbours. Quick enough to screen everything."""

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
