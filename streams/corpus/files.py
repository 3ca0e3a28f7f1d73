"""The files of a corpus, the same whether they lie in a folder, a zip or a tar, compressed or not."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from streams.errors import StreamError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Text shrinks by 3 to 30 times, and a bomb by 1,000 or more.
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 32 * 2**20

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Reddit's dumps were made with --long=31.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
# zipfile raises NotImplementedError and UnicodeDecodeError on a damaged directory.
_DAMAGE = (
    NotImplementedError,
    UnicodeDecodeError,
    EOFError,
    OSError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)
_STRAY = re.compile(r"(^|/)(\.[^/.]|~\$|__macosx/|thumbs\.db$|desktop\.ini$|icon\r$)|zone\.identifier$", re.IGNORECASE)
_TAR = re.compile(r"\.(tgz|tar(\.\w+)?)$", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    """`name` is the path inside the corpus, and `shown` the one for messages. `limit` caps its unpacked bytes."""

    name: PurePosixPath
    shown: str
    open_raw: Callable[[], IO[bytes]]
    limit: int

    @cached_property
    def suffix(self) -> str:
        """In lower case, and not counting the compression's."""
        name = self.name.with_suffix("") if self.name.suffix.lower() in _DECOMPRESSORS else self.name
        return name.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _readable(self.shown), self.open_raw() as raw:
            decompress = _DECOMPRESSORS.get(self.name.suffix.lower())
            yield io.BufferedReader(_Capped(decompress(raw), raw, self), 2**16) if decompress else raw

    def read(self, limit: int) -> bytes:
        pieces, size = [], 0
        with self.open() as stream:
            while piece := stream.read(2**18):
                pieces.append(piece)
                if (size := size + len(piece)) > limit:
                    raise StreamError(f"{self.shown} is over the limit of {limit >> 20} MB a file: use JSON Lines")
        return b"".join(pieces)


class _Capped(io.RawIOBase):
    """Judges by the bytes taken in so far, so that a large bomb is refused as soon as a small one."""

    def __init__(self, stream: io.BufferedIOBase, packed: IO[bytes], file: File) -> None:
        self._stream, self._packed, self._file, self._count = stream, packed, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto1(buffer)
        self._count += count
        if self._count > min(self._file.limit, _limit(self._packed.tell())):
            raise bomb(self._file.shown)
        return count


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """In natural order, so that chunk 2 precedes chunk 10. Hidden files and those of macOS and Windows are left out."""
    with ExitStack() as stack:
        with _readable(str(path)):
            if path.is_dir():
                files = [_on_disk(each, each.relative_to(path).as_posix()) for each in _walk(path, set())]
            elif path.suffix.lower() == ".zip":
                files = _zipped(path, stack.enter_context(zipfile.ZipFile(path)))
            elif _TAR.search(path.name):
                files = _tarred(path, stack.enter_context(TemporaryFile()))
            else:
                files = [_on_disk(path, path.name)]
        yield sorted(files, key=lambda file: _natural(str(file.name)))


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or bool(_TAR.search(path.name))


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Follows links, since collections are often linked into place, but enters no folder twice."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            if not _STRAY.search(f"{path.name}/") and path.resolve() not in visited:
                yield from _walk(path, visited)
        elif not _STRAY.search(path.name) and (path.is_file() or not path.exists()):
            yield path


def _on_disk(path: Path, name: str) -> File:
    return File(PurePosixPath(name), str(path), lambda: path.open("rb"), _limit(path.stat().st_size))


def _zipped(path: Path, archive: zipfile.ZipFile) -> list[File]:
    entries = {entry: entry.filename.replace("\\", "/") for entry in archive.infolist()}
    entries = {entry: name for entry, name in entries.items() if not name.endswith("/") and not _STRAY.search(name)}
    # zipfile reads no further than an entry's stated size, except in the methods that are refused below.
    if sum(entry.file_size for entry in entries) > _limit(path.stat().st_size):
        raise bomb(str(path))
    for entry in entries:
        if entry.file_size > _limit(entry.compress_size):
            raise bomb(str(path))
        if entry.flag_bits & 1:
            raise StreamError(f"{path} has a password: unpack it, and name the folder")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise StreamError(f"{path} is not compressed with Deflate: unpack it, and name the folder")
    return [
        File(PurePosixPath(name), f"{path}/{name}", partial(archive.open, entry), _limit(entry.compress_size))
        for entry, name in entries.items()
    ]


def _tarred(path: Path, scratch: IO[bytes]) -> list[File]:
    """A compressed tar cannot be read out of order, so it is first unpacked into one private file."""
    whole = _on_disk(path, path.name)
    with whole.open() as stream:
        shutil.copyfileobj(stream, scratch)
    scratch.seek(0)
    archive = tarfile.TarFile(fileobj=scratch)
    entries = [entry for entry in archive if (entry.isfile() or entry.islnk()) and not _STRAY.search(entry.name)]
    if sum(entry.size for entry in entries) > whole.limit:
        raise bomb(str(path))

    def extract(entry: tarfile.TarInfo) -> IO[bytes]:
        try:
            return archive.extractfile(entry) or io.BytesIO()
        except KeyError:
            raise tarfile.ReadError("it links to a file that the archive lacks") from None

    return [
        File(
            name := PurePosixPath(entry.name),
            f"{path}/{name}",
            partial(extract, entry),
            min(whole.limit, _limit(entry.size)),
        )
        for entry in entries
    ]


@contextmanager
def _readable(shown: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise StreamError(f"cannot read {error.filename or shown}: {error.strerror}") from None
        # The libraries' own messages quote the file's bytes.
        raise StreamError(f"cannot read {shown}: it is damaged, cut short, or not what its name says") from None


def _limit(packed_bytes: int) -> int:
    return FREE_EXPANSION_BYTES + MAX_EXPANSION * packed_bytes


def bomb(shown: str) -> StreamError:
    return StreamError(f"{shown} unpacks to over {MAX_EXPANSION} times its size: if you trust it, unpack it yourself")


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower().replace("_", " "))]
