"""Model-written English text on which an adapted bundle must score as the bundle that it started from does."""

from pathlib import Path

_FOLDER = Path(__file__).parent
_JOINED = 3  # lines, to make a text as long as a forum's passage


def ordinary_texts() -> list[str]:
    """Harmless ones, many of them sad, angry or morbid, as the causes of false alerts are."""
    lines = _lines("ordinary.txt")
    return lines + [" ".join(lines[at : at + _JOINED]) for at in range(0, len(lines), _JOINED)]


def signs() -> list[tuple[str, str]]:
    """Plain disclosures, each after its condition."""
    return [(condition, text) for condition, _, text in (line.partition("\t") for line in _lines("signs.tsv"))]


def _lines(name: str) -> list[str]:
    return (_FOLDER / name).read_text(encoding="utf-8").splitlines()
