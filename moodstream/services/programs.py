"""Finds a program on the PATH, or else installs it from conda-forge into the cache."""

import asyncio
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rattler
from filelock import FileLock

from agents.settings import load_settings
from moodstream.errors import InstallError


@dataclass(frozen=True)
class Package:
    """A conda-forge package, and the oldest major version that will do when its program is already on the PATH."""

    spec: str
    oldest: int
    with_dependencies: bool = True


PACKAGES = {
    "java": Package("openjdk 21.*", 17),
    # Maven runs on the Java above, and would otherwise bring a second one.
    "mvn": Package("maven 3.*", 3, with_dependencies=False),
    "redis-server": Package("redis-server >=7", 7),
    "prometheus": Package("prometheus", 2),
    "initdb": Package("postgresql 17.*", 14),
    "docker-compose": Package("docker-compose", 2),
}


def cache_folder() -> Path:
    """Holds only what can be downloaded again, so every MOODSTREAM_HOME shares it."""
    return load_settings().cache.expanduser().resolve()


@contextmanager
def installing(folder: Path) -> Iterator[None]:
    """Locks a folder of the cache, so that two processes do not install into it at once."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            yield
    except OSError as error:
        raise InstallError(f"cannot install into {folder} ({error}); MOODSTREAM_CACHE can name another place") from None


def find_program(name: str) -> Path:
    """The path of one of `PACKAGES`, installed first if need be. Raises `InstallError` if it cannot be had."""
    package = PACKAGES[name]
    on_path = shutil.which(name)
    if on_path and _major_version(on_path) >= package.oldest:
        return Path(on_path).absolute()
    prefix = cache_folder() / package.spec.split()[0]
    # A marker file, since conda writes the folder's path into the programs and so it cannot be renamed afterwards.
    finished = prefix / "installed"
    with installing(prefix):
        if not finished.exists():
            print(f"Installing {name} from conda-forge into {prefix}, once.", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(package, prefix))
            except Exception as error:  # rattler's errors have no base of their own
                cause = " ".join(str(error).split())
                raise InstallError(
                    f"cannot install {name} from conda-forge ({cause}); "
                    f"put {name} {package.oldest} or later on the PATH"
                ) from error
            finished.touch()
    return prefix / "bin" / name


def _major_version(program: str) -> int:
    """0 for a program that does not run, such as the `java` that macOS has in place of a JDK."""
    said = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    version = re.search(r"(?:\s|v=?)(\d+)[.\s]", said.stdout + said.stderr)
    return int(version[1]) if version and said.returncode == 0 else 0


async def _install(package: Package, prefix: Path) -> None:
    downloads = cache_folder() / "downloads"
    records = await rattler.solve(
        [load_settings().conda_channel],
        [package.spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    records = [record for record in records if package.with_dependencies or record.name.normalized == prefix.name]
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())
