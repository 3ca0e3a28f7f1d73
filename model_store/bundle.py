"""A bundle is an immutable folder: a manifest, its checksum, and the files whose checksums the manifest lists."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from model_store.errors import ModelError
from streams.atomic import atomic_write

FORMAT = 2  # the newest that this release reads. A bundle with no `cascade` is written as format 1.
BUILT_IN = Path(__file__).with_name("builtin")
MANIFEST, CHECKSUM = "manifest.json", "manifest.sha256"
WEIGHTS, TOKENIZER, DECIDERS = "weights.safetensors", "tokenizer.json", "deciders.safetensors"
READERS = "readers.safetensors"  # only in a cascade
SHARED_FILE = 0o666  # less the umask: a worker may run under another account than the one that trained or promoted


class Reader(msgspec.Struct, frozen=True, kw_only=True):
    """A pretrained encoder on the Hugging Face hub, and the shape of what the bundle adds to it."""

    repository: str
    revision: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{40}$")]
    frozen: int  # layers used as they are
    tuned: int  # layers above those, with adapters
    rank: int  # of the adapters
    hidden: int  # units in each of the head's classifiers
    marks: tuple[int, int] = (0, 2)  # the ids of the tokens before and after a text: <s> and </s> unless given


class Cascade(msgspec.Struct, frozen=True, kw_only=True):
    """Makes the bundle's own model a screen. It passes on to the readers each passage that it cannot clear."""

    readers: dict[str, Reader]  # the skimmer among them
    languages: tuple[str, ...]  # that the readers were trained on, as ISO 639-1 codes
    pass_levels: tuple[float, ...]  # for each condition, the screen's log-odds that pass on a passage
    pass_penalty: float  # A writing is passed on if it is over those levels as a whole, by this times log(passages).
    most_passages: dict[str, int]  # of one writing, that are passed on towards each reader
    very_long: int  # passages, over which a writing gets half as many passed on. Floods are made of such writings.
    read_levels: tuple[float, ...]  # for each condition and then acuity, the skimmed log-odds that call the reader
    read_penalty: float  # how much higher those are in a long writing, times log(passages)
    screen_share: float  # of the log-odds of a passage that it passed on. The three models seldom err together.
    reader_share: float  # of the rest, where the English reader was called. The remainder is the skimmer's.
    temperature: float  # of the soft maximum over a writing's passages: the higher, the more its weaker ones count
    length_penalties: tuple[float, ...]  # for each condition and then acuity: log-odds off, times log(passages)
    sentence_level: float  # the screen's log-odds from which a sentence is also read alone, however long its writing
    plain_level: float  # the log-odds over which such a sentence counts for its whole writing
    urgent: float  # the acuity at which a writing is urgent


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    name: str
    version: int
    created: datetime
    conditions: tuple[str, ...]
    window: Literal["pooled", "concat"] = "pooled"
    window_size: int = 5
    encoder: str
    encoder_config: dict[str, Any]
    hidden: int
    cascade: Cascade | None = None
    decider: str  # the default
    trained_on: dict[str, str] = {}  # for each condition, what its labels really were, in a sentence
    settings: dict[str, Any] = {}
    data: dict[str, Any] = {}
    validation: dict[str, dict[str, dict[str, float | None]]] = {}  # condition -> decider -> measure
    mood_histogram: dict[str, tuple[float, ...]] = {}  # condition -> share of validation moods in each tenth
    files: dict[str, str] = {}  # name -> SHA-256


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    checksum: str

    @property
    def label(self) -> str:
        return f"{self.manifest.name}@{self.manifest.version}"

    def read(self, name: str) -> bytes:
        """A file's content. Raises `ModelError` if it is missing or does not match its checksum."""
        return _checked(self.folder, name, self.manifest.files.get(name))

    @property
    def files(self) -> tuple[str, ...]:
        """The names of those that the manifest vouches for."""
        return (WEIGHTS, TOKENIZER, DECIDERS, READERS) if self.manifest.cascade else (WEIGHTS, TOKENIZER, DECIDERS)

    def verify(self) -> None:
        for name in self.files:
            self.read(name)


def open_bundle(folder: Path) -> Bundle:
    """Reads the manifest alone. Every other file is checked as it is read."""
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder} is not a bundle: it has no {MANIFEST}")
    checksum = _content(folder, CHECKSUM).decode("ascii", "replace").strip()
    content = _checked(folder, MANIFEST, checksum)
    try:
        if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
            raise ModelError(f"{folder} has bundle format {found} and this release reads {FORMAT}: upgrade moodstream")
        return Bundle(folder, msgspec.json.decode(content, type=Manifest), checksum)
    except msgspec.DecodeError as error:
        raise _damaged(folder, f"{MANIFEST}: {error}") from None


def write_bundle(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> Bundle:
    """The folder appears whole or not at all, and an existing bundle is never replaced."""
    manifest = msgspec.structs.replace(manifest, files={name: _sha256(content) for name, content in files.items()})
    listing = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    return _write(folder, {**files, MANIFEST: listing, CHECKSUM: f"{_sha256(listing)}\n".encode()})


def copy_bundle(bundle: Bundle, folder: Path) -> Bundle:
    return _write(folder, {name: _content(bundle.folder, name) for name in (*bundle.files, MANIFEST, CHECKSUM)})


def _write(folder: Path, files: Mapping[str, bytes]) -> Bundle:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder.parent) as scratch:
        draft = Path(scratch, "bundle")
        draft.mkdir()
        for name, content in files.items():
            with atomic_write(draft / name, SHARED_FILE) as file:
                file.write(content)
        try:
            draft.rename(folder)
        except OSError as error:
            raise ModelError(f"cannot write the bundle {folder}: {error.strerror}") from None
    return open_bundle(folder)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except FileNotFoundError:
        raise _damaged(folder, f"{name} is missing") from None


def _checked(folder: Path, name: str, checksum: str | None) -> bytes:
    content = _content(folder, name)
    if _sha256(content) != checksum:
        raise _damaged(folder, f"{name} does not match its checksum")
    return content


def _damaged(folder: Path, cause: str) -> ModelError:
    return ModelError(f"the bundle {folder} is damaged ({cause}): copy it again, or choose another with --model")
