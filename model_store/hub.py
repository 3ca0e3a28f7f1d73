"""Files of a pretrained model on the Hugging Face hub, fetched once into its cache."""

from pathlib import Path

from model_store.errors import ModelError


def hub_file(repository: str, revision: str, name: str) -> Path:
    """`revision` is a commit's hash, so a cached file is used without asking the hub. A download shows progress."""
    import httpx
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except (OSError, httpx.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"this bundle's reader needs {name} of {repository}, which is not in the Hugging Face cache and could not "
            f"be fetched ({cause}). Connect to the hub once, or set HF_HOME to a copy of a cache that has it"
        ) from None
