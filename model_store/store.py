"""The model store: bundles in HOME/models/NAME/VERSION, and one small file that says which is promoted."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from model_store.bundle import (
    BUILT_IN,
    CHECKSUM,
    MANIFEST,
    SHARED_FILE,
    Bundle,
    copy_bundle,
    open_bundle,
)
from model_store.errors import ModelError
from streams.atomic import atomic_write

BUILT_IN_NAME = "builtin"
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
_VERSION = r"[1-9][0-9]{0,8}"
_PROMOTED = ".promoted.json"  # No bundle's name starts with a dot.
_FORMAT = 1


class _Promotion(msgspec.Struct, frozen=True):
    format: int
    label: str
    checksum: str


def find_bundle(home: Path, name: str | None = None) -> Bundle:
    """`name` is NAME (its latest version), NAME@VERSION or a folder. None is the promoted bundle, or the built-in."""
    if not name:
        return promoted_bundle(home) or open_bundle(BUILT_IN)
    if parsed := re.fullmatch(rf"({_NAME})(?:@[vV]?({_VERSION}))?", name):
        version = parsed[2] and int(parsed[2])
        if parsed[1] == BUILT_IN_NAME and version in (None, (built_in := open_bundle(BUILT_IN)).manifest.version):
            return built_in
        versions = _versions(home, parsed[1])
        if versions and (version is None or version in versions):
            return open_bundle(_models(home) / parsed[1] / str(version or versions[-1]))
        if versions:
            raise ModelError(f"there is no {name}: the versions of {parsed[1]} are {', '.join(map(str, versions))}")
    if (folder := Path(name).expanduser()).exists():
        return open_bundle(folder.parent if folder.name == MANIFEST else folder)
    raise ModelError(f"{name!r} is neither a bundle in {_models(home)} nor a folder: see `moodstream models list`")


def find_by_checksum(home: Path, checksum: str) -> Bundle:
    for folder in bundle_folders(home):
        # Another bundle's damage is no reason to refuse this one.
        with suppress(OSError):
            if (folder / CHECKSUM).read_bytes().strip() == checksum.encode():
                return open_bundle(folder)
    raise ModelError(
        f"no bundle in {_models(home)} has the checksum {checksum[:12]}: copy its NAME/VERSION folder there"
    )


def bundle_folders(home: Path) -> list[Path]:
    """The built-in bundle's, then the store's by name and version."""
    names = sorted(path.name for path in _models(home).glob("[!.]*/"))
    return [BUILT_IN, *(_models(home) / name / str(version) for name in names for version in _versions(home, name))]


def next_version(home: Path, name: str) -> tuple[Path, int]:
    """The folder and number of the next version of `name`. It creates nothing, so it also checks a name early."""
    if name.lower() == BUILT_IN_NAME:
        raise ModelError(f"the name {BUILT_IN_NAME} belongs to the built-in bundle: choose another")
    version = max(_versions(home, _checked(name)), default=0) + 1
    return _models(home) / name / str(version), version


def keep(home: Path, bundle: Bundle) -> Bundle:
    """Copy `bundle` into the store and verify it, so that moving its folder or upgrading moodstream cannot lose it."""
    bundle.verify()
    folder = _models(home) / _checked(bundle.manifest.name) / str(bundle.manifest.version)
    kept = open_bundle(folder) if folder.exists() else copy_bundle(bundle, folder)
    if kept.checksum != bundle.checksum:
        raise ModelError(f"the store holds a different {bundle.label}: move {folder} away to promote this one")
    kept.verify()
    return kept


def promote(home: Path, bundle: Bundle) -> Bundle:
    """Make `bundle` the default. A reader sees the earlier promotion or this one, never a part of either."""
    kept = keep(home, bundle)
    with atomic_write(_models(home) / _PROMOTED, SHARED_FILE) as file:
        file.write(msgspec.json.encode(_Promotion(_FORMAT, kept.label, kept.checksum)))
    return kept


def promoted_bundle(home: Path) -> Bundle | None:
    path = _models(home) / _PROMOTED
    try:
        promotion = msgspec.json.decode(path.read_bytes(), type=_Promotion)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise ModelError(f"{path} is damaged: run `moodstream models promote NAME` again") from None
    if promotion.format > _FORMAT:
        raise ModelError(f"{path} was written by a later release: upgrade moodstream")
    try:
        return find_by_checksum(home, promotion.checksum)
    except ModelError as error:
        raise ModelError(f"the promoted bundle {promotion.label} cannot be opened: {error}") from None


def _models(home: Path) -> Path:
    return home.expanduser() / "models"


def _versions(home: Path, name: str) -> list[int]:
    return sorted(int(path.name) for path in (_models(home) / name).glob("*/") if re.fullmatch(_VERSION, path.name))


def _checked(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ModelError(f"{name!r} cannot name a bundle: use up to 64 letters, digits, '.', '_' and '-'")
    return name
