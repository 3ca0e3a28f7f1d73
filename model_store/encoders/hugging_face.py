"""Any Hugging Face text encoder. Only safetensors are read, and no code from a repository is run."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from model_store.encoders import Encoder
from model_store.errors import ModelError
from model_store.tokens import Vocabulary

REVISIONS = {"sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}
_LONGEST = 256  # with the special tokens. Attention costs the square of a piece's length.


class HuggingFace(Encoder):
    kind = "hugging-face"

    def __init__(
        self, model: dict[str, Any], before: list[int], after: list[int], longest: int, loaded: nn.Module | None = None
    ) -> None:
        """`model` is the content of a config.json. `before` and `after` are the special tokens around a piece."""
        super().__init__()
        self.config = {"model": model, "before": before, "after": after, "longest": longest}
        self.before, self.after, self.longest = before, after, longest
        config = transformers.CONFIG_MAPPING[model["model_type"]].from_dict(dict(model))
        self.model = loaded or _loader(config).from_config(config, dtype=torch.float32, trust_remote_code=False)
        self.width = config.hidden_size

    @classmethod
    def pretrained(cls, name_or_folder: str | Path) -> tuple["HuggingFace", Vocabulary]:
        name = str(name_or_folder)
        options = {"revision": REVISIONS.get(name), "trust_remote_code": False}
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, **options)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
            model, report = _loader(config).from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
            )
        except (OSError, RuntimeError, SafetensorError, ValueError) as error:
            raise ModelError(f"cannot load the encoder {name}: {str(error).strip().splitlines()[0]}") from None
        # transformers fills in what is missing at random. Only the pooler may be, which DMEM does not read.
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise ModelError(f"the encoder {name} has no weights for {min(missing)}")
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ModelError(f"the encoder {name} has no tokenizer.json")
        if model.config.is_encoder_decoder:
            raise ModelError(f"{name} is an encoder with a decoder: choose a plain encoder, such as a BERT")
        sample = tokenizer("a", return_special_tokens_mask=True)
        ids, special = sample["input_ids"], sample["special_tokens_mask"]
        before, after = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
        # RoBERTa and its kin keep their first two positions for padding.
        room = min(_LONGEST, tokenizer.model_max_length, getattr(config, "max_position_embeddings", _LONGEST + 2) - 2)
        described = json.loads(model.config.to_json_string(use_diff=False))
        described.pop("_name_or_path", None)
        encoder = cls(described, before, after, room - len(before) - len(after), model)
        return encoder.eval(), Vocabulary(tokenizer.backend_tokenizer.to_str())

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        lead, tokens = len(self.before), ids.shape[1]
        ends = mask.sum(1, keepdim=True) + lead
        ids = functional.pad(ids, (lead, len(self.after)))
        places = torch.arange(ids.shape[1], device=ids.device)
        for nth, token in enumerate(self.before):
            ids = ids.masked_fill(places == nth, token)
        for nth, token in enumerate(self.after):
            ids = ids.masked_fill(places == ends + nth, token)
        states: Tensor = self.model(input_ids=ids, attention_mask=(places < ends + len(self.after)).long())[0]
        return states[:, lead : lead + tokens]


def _loader(config: Any) -> Any:
    """The first choice also knows how to take the encoder out of a T5."""
    known = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return transformers.AutoModelForTextEncoding if known else transformers.AutoModel
