import json
import shutil

import pytest
import torch
import transformers

from model_store.deciders.sequential import Sequential
from model_store.dmem import Dmem, Padded
from model_store.encoders.hugging_face import HuggingFace
from model_store.errors import ModelError
from model_store.scorer import Scorer
from model_store.tokens import cut
from model_store.weights import load_scorer, save_model
from tests.trainable import write_encoder

TEXTS = ["tea", "a bus walk", "the dog the song the film"]


@pytest.mark.parametrize(
    ("kind", "template", "lead"),
    [("bert", "[CLS] $A [SEP]", 1), ("roberta", "[CLS] $A [SEP]", 1), ("t5", "$A [SEP]", 0)],
)
def test_padded_states_are_those_of_each_text_alone_with_its_special_tokens(tmp_path, kind, template, lead):
    encoder, vocabulary = HuggingFace.pretrained(write_encoder(tmp_path, kind, template))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    ids, mask = Padded(cut(vocabulary.encode(TEXTS), encoder.longest), torch.device("cpu"))[:]
    for text, states, real in zip(TEXTS, encoder(ids, mask), mask, strict=True):
        alone = encoder.model(input_ids=torch.tensor([tokenizer(text)["input_ids"]]))[0][0]
        torch.testing.assert_close(states[real], alone[lead:-1], atol=1e-4, rtol=0)


def test_a_bundle_scores_the_same_once_its_encoders_folder_is_gone(tmp_path):
    encoder, vocabulary = HuggingFace.pretrained(write_encoder(tmp_path / "private", "roberta"))
    model, deciders = Dmem(encoder, 1), {"depression": {"sequential": Sequential.untrained()}}
    bundle = save_model(tmp_path / "bundle", model, vocabulary, deciders, name="a", version=1, decider="sequential")
    shutil.rmtree(tmp_path / "private")
    texts = [*TEXTS, "tea " * 4 * encoder.longest]
    assert load_scorer(bundle, "cpu").summarise(texts) == Scorer(model, vocabulary).summarise(texts)
    assert "private" not in json.dumps(bundle.manifest.encoder_config)


def test_pickled_weights_are_refused(tmp_path):
    (write_encoder(tmp_path) / "model.safetensors").unlink()
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="safetensors"):
        HuggingFace.pretrained(tmp_path)


def test_an_encoder_that_needs_its_own_code_is_refused_without_running_it(tmp_path):
    config = {"model_type": "home-made", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="custom code"):
        HuggingFace.pretrained(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_folder_without_its_tokenizer_is_refused(tmp_path):
    for file in write_encoder(tmp_path).glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ModelError, match="tokenizer"):
        HuggingFace.pretrained(tmp_path)


def test_a_folder_with_damaged_weights_is_refused(tmp_path):
    (write_encoder(tmp_path) / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot load the encoder"):
        HuggingFace.pretrained(tmp_path)


def test_an_encoder_that_lacks_weights_is_refused_rather_than_filled_in(tmp_path):
    config = write_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 3}))
    with pytest.raises(ModelError, match=r"no weights for encoder\.layer\.2"):
        HuggingFace.pretrained(tmp_path)
