import hashlib

import pytest

from model_store.bundle import CHECKSUM, DECIDERS, MANIFEST, TOKENIZER, WEIGHTS, open_bundle
from model_store.errors import ModelError
from tests.bundles import keyword_bundle


@pytest.fixture
def bundle(tmp_path):
    return keyword_bundle(tmp_path / "bundle")


@pytest.mark.parametrize("name", [CHECKSUM, DECIDERS, MANIFEST, TOKENIZER, WEIGHTS])
def test_a_cut_file_makes_the_bundle_damaged(bundle, name):
    file = bundle.folder / name
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(ModelError, match="damaged"):
        open_bundle(bundle.folder).verify()


def test_a_missing_file_is_named(bundle):
    (bundle.folder / WEIGHTS).unlink()
    with pytest.raises(ModelError, match=f"{WEIGHTS} is missing"):
        bundle.verify()


def test_a_later_format_asks_for_an_upgrade(bundle):
    (bundle.folder / MANIFEST).write_bytes(later := b'{"format": 3}')
    (bundle.folder / CHECKSUM).write_text(hashlib.sha256(later).hexdigest())
    with pytest.raises(ModelError, match="upgrade moodstream"):
        open_bundle(bundle.folder)


def test_a_bundle_is_never_replaced_and_leaves_no_draft(bundle):
    with pytest.raises(ModelError, match="cannot write"):
        keyword_bundle(bundle.folder, name="other")
    assert open_bundle(bundle.folder) == bundle
    assert list(bundle.folder.parent.iterdir()) == [bundle.folder]
