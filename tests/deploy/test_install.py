"""Installed outside the checkout, the demo runs. The dependencies are borrowed from this environment, to be quick."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from model_store.bundle import BUILT_IN, open_bundle
from model_store.cascade.readers import fetch
from moodstream.cli.demo import SAMPLE
from streams.corpus.labels import read_labels
from tests.commands import run

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--system-certs", "--quiet", *arguments], check=True)


def wheel(folder):
    """Built from just the files that the Dockerfile is given."""
    (folder / "context").mkdir()
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            copy = shutil.copytree if (ROOT / line[1:]).is_dir() else shutil.copy
            copy(ROOT / line[1:], folder / "context" / line[1:])
    uv("build", "--wheel", f"--python={sys.executable}", f"--out-dir={folder}", folder / "context")
    shutil.rmtree(folder / "context")
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.slow)])
def test_the_installed_demo_finds_the_samples_signs_with_no_network(source, offline_env, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    uv("pip", "install", "--no-deps", f"--python={python}", source(tmp_path))
    (packages,) = tmp_path.glob("venv/lib/python*/site-packages")
    # Python reads no .pth file in a folder added this way, so the checkout's editable install stays out of sight.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for reader in open_bundle(BUILT_IN).manifest.cascade.readers.values():
        fetch(reader)
    env = offline_env | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": ""}
    where = run(env, "-c", "import agents; print(agents.__file__)", program=[python], cwd=tmp_path)
    assert Path(where.stdout.strip()).is_relative_to(packages)

    done = run(env, "demo", "--json", program=[python.with_name("moodstream")], cwd=tmp_path)

    assert "Started Kafka" in done.stderr
    found = {(alert["subject"], alert["condition"]) for alert in map(json.loads, done.stdout.splitlines())}
    labelled = {
        (subject, file.stem)
        for file in SAMPLE.parent.glob("*.txt")
        for subject, label in read_labels(file).items()
        if label
    }
    assert len(labelled) == 6
    assert labelled <= found
    assert {subject for subject, _ in found} == {subject for subject, _ in labelled}
