import shutil
from dataclasses import replace

import pytest

from edge.bundle.files import DEFAULT_BUNDLE, load_bundle, save_bundle, seal
from edge.store import installed_bundles
from edge.store.installed_bundles import bundle_in_use


@pytest.fixture
def variant(bundle, tmp_path):
    def save(name, **changes):
        manifest = replace(bundle.manifest, provenance={"name": name}, **changes)
        save_bundle(seal(manifest, bundle.files), tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def in_use(data_folder):
    return lambda: load_bundle(bundle_in_use(data_folder)).manifest.provenance.get("name")


def damage(folder):
    model = next(folder.glob("*.tflite"))
    model.write_bytes(model.read_bytes()[:-1])


def test_slides_are_screened_with_the_installed_bundle_after_the_stick_is_gone(
    edge_screen, variant, frames
):
    stick = variant("new")
    identity = load_bundle(stick).identity
    assert edge_screen("bundle", "install", stick).status == 0
    shutil.rmtree(stick)
    run = edge_screen("run", frames / "a.png", "--slide", "S", "--um-per-px", 0.25, "--json")
    assert run.lines[-1]["bundle"] == identity
    assert identity in edge_screen("bundle", "show").out


def test_rollback_swaps_the_last_two_and_reset_returns_to_the_shipped_one(
    edge_screen, variant, in_use, data_folder
):
    edge_screen("bundle", "install", variant("first"))
    second = variant("second")
    edge_screen("bundle", "install", second)
    edge_screen("bundle", "install", second)
    edge_screen("bundle", "rollback")
    assert in_use() == "first"
    edge_screen("bundle", "rollback")
    assert in_use() == "second"
    edge_screen("bundle", "reset")
    assert bundle_in_use(data_folder) == DEFAULT_BUNDLE


def test_rollback_with_nothing_installed_is_a_wrong_call(edge_screen):
    call = edge_screen("bundle", "rollback")
    assert (call.status, "no earlier bundle" in call.err) == (2, True)


def test_an_unfit_bundle_is_never_switched_to(edge_screen, bundle, variant, data_folder):
    file = bundle.manifest.members[-1].file
    test = bundle.manifest.self_tests[file]
    moved = replace(test, expected=tuple(v + 3 * test.tolerance for v in test.expected))
    unfit = {
        "checksum": variant("cut"),
        "self-test": variant("off", self_tests=bundle.manifest.self_tests | {file: moved}),
        "cannot screen slides": variant("cells", finder=None, slide_rule=None),
    }
    damage(unfit["checksum"])
    for complaint, folder in unfit.items():
        for verb in ("check", "install"):
            call = edge_screen("bundle", verb, folder)
            assert (call.status, complaint in call.err) == (1, True)
    assert bundle_in_use(data_folder) == DEFAULT_BUNDLE


def test_a_damaged_copy_is_not_rolled_back_to_and_installing_again_repairs_it(
    edge_screen, variant, in_use, data_folder
):
    stick = variant("new")
    edge_screen("bundle", "install", stick)
    damage(bundle_in_use(data_folder))
    assert edge_screen("bundle", "check").status == 1
    edge_screen("bundle", "rollback")
    assert edge_screen("bundle", "rollback").status == 1
    assert bundle_in_use(data_folder) == DEFAULT_BUNDLE
    edge_screen("bundle", "install", stick)
    assert in_use() == "new"


def test_a_full_disk_leaves_the_old_bundle_in_use(edge_screen, variant, data_folder, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(installed_bundles, "save_bundle", full)
    assert "No space" in edge_screen("bundle", "install", variant("new")).err
    assert bundle_in_use(data_folder) == DEFAULT_BUNDLE


@pytest.mark.parametrize("content", ["", "[]", '{"current": "../elsewhere"}'])
def test_a_damaged_choice_stops_screening_until_one_is_made_again(
    edge_screen, data_folder, frames, content
):
    (data_folder / "bundles").mkdir(parents=True)
    (data_folder / "bundles/choice.json").write_text(content)
    call = edge_screen("run", frames, "--slide", "S", "--um-per-px", 0.25)
    assert (call.status, "bundle reset" in call.err) == (1, True)
    assert edge_screen("run", "--help").status == 0
    assert edge_screen("bundle", "reset").status == 0
    assert bundle_in_use(data_folder) == DEFAULT_BUNDLE
