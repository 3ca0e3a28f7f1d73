import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from model_store import store
from model_store.bundle import MANIFEST, WEIGHTS
from model_store.errors import ModelError
from tests.bundles import keyword_bundle


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "BUILT_IN", keyword_bundle(tmp_path / "shipped", name="builtin").folder)
    return tmp_path / "home"


def add(home, name):
    folder, version = store.next_version(home, name)
    return keyword_bundle(folder, name=name, version=version)


def test_a_name_is_its_latest_version_counted_as_a_number(home):
    for version in (2, 9):
        keyword_bundle(home / "models" / "mine" / str(version), name="mine", version=version)
    (home / "models" / "mine" / ".writing-left-by-a-kill").mkdir()
    latest = add(home, "mine")
    assert latest.label == "mine@10"
    assert store.find_bundle(home, "mine") == store.find_bundle(home, str(latest.folder)) == latest
    assert store.find_by_checksum(home, latest.checksum) == latest
    assert store.find_bundle(home, "mine@2").label == "mine@2"
    with pytest.raises(ModelError, match="the versions of mine are 2, 9, 10"):
        store.find_bundle(home, "mine@3")


def test_the_default_is_the_built_in_until_one_is_promoted_and_going_back_is_promoting(home):
    first, second = add(home, "mine"), add(home, "mine")
    assert store.find_bundle(home).label == "builtin@1"
    for bundle in (second, first, store.find_bundle(home, "builtin")):
        store.promote(home, bundle)
        assert store.find_bundle(home).checksum == bundle.checksum


def test_a_promoted_bundle_outlives_its_folder_and_an_upgrade(home, tmp_path, monkeypatch):
    old = store.promote(home, store.find_bundle(home, "builtin"))
    shutil.rmtree(tmp_path / "shipped")
    monkeypatch.setattr(store, "BUILT_IN", keyword_bundle(tmp_path / "upgraded", name="builtin", version=2).folder)
    assert store.find_bundle(home) == store.find_bundle(home, "builtin@1") == old
    assert store.find_bundle(home, "builtin").label == "builtin@2"


def test_a_damaged_bundle_is_not_promoted_and_hides_no_other(home):
    broken, worse, good = add(home, "a"), add(home, "b"), add(home, "c")
    (broken.folder / WEIGHTS).write_bytes(b"cut short")
    (worse.folder / MANIFEST).write_text("{")
    store.promote(home, good)
    with pytest.raises(ModelError, match=r"damaged \(weights\.safetensors"):
        store.promote(home, broken)
    assert store.find_bundle(home) == good


def test_a_lost_promoted_bundle_is_an_error_and_never_another_model(home):
    shutil.rmtree(store.promote(home, add(home, "mine")).folder)
    with pytest.raises(ModelError, match="the promoted bundle mine@1 cannot be opened"):
        store.find_bundle(home)


def test_a_bundle_from_elsewhere_never_replaces_the_stores_of_the_same_label(home, tmp_path):
    mine = add(home, "mine")
    with pytest.raises(ModelError, match="holds a different mine@1"):
        store.promote(home, keyword_bundle(tmp_path / "theirs", ("anorexia",), name="mine"))
    assert store.find_bundle(home, "mine") == mine


@pytest.mark.parametrize("name", ["../out", "a/b", ".hidden", "", "a@1", "Builtin"])
def test_a_name_that_could_leave_the_store_or_be_mistaken_is_refused(home, name):
    with pytest.raises(ModelError, match="name"):
        store.next_version(home, name)


def test_a_manifests_name_cannot_write_outside_the_store(home, tmp_path):
    with pytest.raises(ModelError, match="cannot name a bundle"):
        store.promote(home, keyword_bundle(tmp_path / "theirs", name="../../out"))
    assert not (tmp_path / "out").exists()


def test_readers_see_a_whole_promotion_while_others_are_written(home):
    bundles = [add(home, "mine"), add(home, "mine")]
    store.promote(home, bundles[0])
    with ThreadPoolExecutor(2) as pool:
        writes = [pool.submit(store.promote, home, bundle) for bundle in bundles * 15]
        while not all(write.done() for write in writes):
            assert store.find_bundle(home) in bundles
    assert [write.result() for write in writes] == bundles * 15
