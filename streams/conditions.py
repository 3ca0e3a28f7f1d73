"""The names of conditions."""

import re


def condition_name(typed: str) -> str:
    """A condition as bundles and alerts spell it: `Self harm` and `self_harm` both give `self-harm`."""
    return re.sub(r"^self[ _]?harm$", "self-harm", typed.strip().lower())


def condition_names(arguments: list[str] | None) -> list[str]:
    """The conditions of an option that may be repeated or hold commas, sorted and each once."""
    return sorted({condition_name(name) for names in arguments or () for name in names.split(",")} - {""})
