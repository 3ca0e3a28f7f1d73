import pytest
import torch
import transformers

from model_store.cascade.readers import reader_vocabulary
from model_store.dmem import Padded
from model_store.encoders.adapted import Adapted
from model_store.tokens import cut
from recipes.builtin.settings import READERS

TEXTS = ["tea", "a bus walk to the café", "the dog, the song and the film. " * 12]


def batch(reader):
    return Padded(cut(reader_vocabulary(reader).encode(TEXTS), Adapted.longest), torch.device("cpu"))[:]


@pytest.mark.parametrize("name", READERS)
@torch.no_grad()
def test_padded_states_are_those_that_transformers_gives_each_text_alone(name):
    reader = READERS[name]
    ids, mask = batch(reader)
    ours = Adapted(reader.repository, reader.revision, frozen=1, tuned=1, rank=4, marks=reader.marks)(ids, mask)
    theirs = transformers.AutoModel.from_pretrained(reader.repository, revision=reader.revision, num_hidden_layers=2)
    start, end = transformers.AutoTokenizer.from_pretrained(reader.repository, revision=reader.revision)("")[
        "input_ids"
    ]
    for row, real in enumerate(mask):
        alone = theirs(torch.tensor([[start, *ids[row, real], end]]))[0][0, 1:-1]
        torch.testing.assert_close(ours[row, real], alone, atol=1e-4, rtol=0)


@torch.no_grad()
def test_only_adapters_are_stored_and_serving_keeps_their_effect():
    reader = READERS["english"]
    ids, mask = batch(reader)
    encoder = Adapted(reader.repository, reader.revision, frozen=1, tuned=1, rank=4, marks=reader.marks)
    assert {name.rpartition(".")[2] for name in encoder.state_dict()} == {"down", "up"}
    plain = encoder(ids, mask)[mask]
    torch.manual_seed(0)
    for adapter in encoder.parameters():
        adapter.normal_(std=0.05)
    adapted = encoder(ids, mask)[mask]
    assert (encoder.for_serving()(ids, mask)[mask] - adapted).abs().mean() < (adapted - plain).abs().mean() / 20


@torch.no_grad()
def test_skipping_the_padding_changes_no_state():
    reader = READERS["english"]
    ids, mask = batch(reader)
    encoder = Adapted(reader.repository, reader.revision, frozen=1, tuned=1, rank=4, marks=reader.marks)
    padded = encoder(ids, mask)
    encoder.skips_padding = True
    torch.testing.assert_close(encoder(ids, mask)[mask], padded[mask], atol=1e-4, rtol=0)
