import hashlib
import json
import os
import platform
import re
import shutil
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.errors import BundleError, CallError
from edge.bundle import selftest
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle, save_bundle, seal
from edge.bundle.manifest import parse_manifest
from edge.screening.screener import Screener
from tests.support.stores import ROOT

FILES = sorted(path.name for path in DEFAULT_BUNDLE.iterdir())
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


def test_the_shipped_bundle_is_at_most_25_mb():
    assert sum(path.stat().st_size for path in DEFAULT_BUNDLE.iterdir()) <= 25e6


def test_a_saved_bundle_loads_the_same(bundle, tmp_path):
    save_bundle(bundle, tmp_path / "new")
    assert load_bundle(tmp_path / "new") == bundle


def test_saving_never_overwrites(bundle, copy):
    with pytest.raises(CallError, match="already exists"):
        save_bundle(bundle, copy)


@pytest.mark.parametrize("name", FILES)
def test_one_flipped_bit_or_a_missing_file_is_noticed(copy, name):
    content = bytearray((copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / name).write_bytes(content)
    with pytest.raises(BundleError, match="damaged"):
        load_bundle(copy)
    (copy / name).unlink()
    with pytest.raises(BundleError, match=name):
        load_bundle(copy)


def test_a_later_format_asks_for_an_update(copy):
    (copy / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BundleError, match="update edge-screen"):
        load_bundle(copy)


def test_a_manifest_cannot_name_a_file_outside_its_folder(bundle):
    content = json.loads(bundle.manifest.to_json())
    content["checksums"]["../outside"] = "0"
    with pytest.raises(ValueError, match="outside the bundle"):
        parse_manifest(json.dumps(content).encode())


def test_a_model_that_answers_differently_fails_its_self_test(bundle):
    member, finder = bundle.manifest.members[0].file, bundle.manifest.finder.file
    for file in (member, finder, bundle.manifest.fmmn.file):
        test = bundle.manifest.self_tests[file]
        moved = replace(test, expected=tuple(v + 3 * test.tolerance for v in test.expected))
        manifest = replace(bundle.manifest, self_tests=bundle.manifest.self_tests | {file: moved})
        with pytest.raises(BundleError, match=f"{file} fails its self-test"):
            Screener(seal(manifest, bundle.files))


@given(st.data(), json_values)
def test_a_manifest_with_any_value_changed_is_refused_or_read_faithfully(bundle, data, value):
    content = json.loads(bundle.manifest.to_json())
    del content["measured"], content["provenance"]
    place = data.draw(st.sampled_from([content, content["finder"], content["members"][0]]))
    place[data.draw(st.sampled_from(sorted(place)))] = value
    content |= {"measured": {}, "provenance": {}}
    try:
        manifest = parse_manifest(json.dumps(content).encode())
    except (ValueError, BundleError):
        return
    assert json.loads(manifest.to_json()) == content


def test_the_model_card_and_the_evidence_describe_the_shipped_bundle(bundle):
    card, measured = (
        (DEFAULT_BUNDLE.parent / "MODEL_CARD.md").read_text("utf-8"),
        bundle.manifest.measured,
    )
    assert bundle.identity[:12] in card
    evidence = (ROOT / "docs" / "evidence.md").read_text("utf-8")
    (auc,) = re.findall(r"AUC, abnormal against normal \| ([\d.]+)", evidence)
    assert float(auc) == pytest.approx(measured["test"]["cells"]["auc"], abs=6e-4)
    assert f"{measured['test']['fields']['abnormal_found_and_flagged']:.1%}" in evidence
    assert min(measured["same_label_on_test"].values()) >= 0.98


@pytest.mark.skipif(platform.machine() == "armv7l", reason="its interpreter has no XNNPACK")
def test_the_int8_finder_runs_on_xnnpack_under_either_interpreter(bundle):
    finder = selftest.tested_model(bundle, bundle.manifest.finder.file, threads=2)
    assert finder.xnnpack_share() > 0.8


def rewrite_manifest(folder, text):
    (folder / "manifest.json").write_bytes(text)
    (folder / "manifest.sha256").write_text(f"{hashlib.sha256(text).hexdigest()}  manifest.json\n")


@pytest.mark.parametrize("name", ["/tmp/x", "a/../../x", "..", "..\\x", "C:x", ".x", "x\n", ""])
def test_no_bundle_can_be_made_that_would_write_outside_its_folder(bundle, name):
    with pytest.raises(ValueError, match="outside the bundle"):
        seal(bundle.manifest, {**bundle.files, name: b""})


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
@pytest.mark.parametrize("name", ["manifest.json", "manifest.sha256", "selftest.png"])
def test_no_link_is_followed_and_no_pipe_waited_for(copy, name):
    (copy / name).unlink()
    (copy / name).symlink_to(DEFAULT_BUNDLE / name)
    with pytest.raises(BundleError, match=f"{name} is a link"):
        load_bundle(copy)
    (copy / name).unlink()
    os.mkfifo(copy / name)
    with pytest.raises(BundleError, match="not an ordinary file"):
        load_bundle(copy)


@pytest.mark.parametrize(("name", "limit_mb"), [("manifest.json", 5), ("selftest.png", 1000)])
def test_a_bundle_past_its_limit_is_refused_unread(copy, name, limit_mb):
    os.truncate(copy / name, limit_mb * 1_000_000 + 1)
    tracemalloc.start()
    with pytest.raises(BundleError, match=f"limit of {limit_mb} MB"):
        load_bundle(copy)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000


def test_a_packed_bundle_is_to_be_unpacked(tmp_path):
    (tmp_path / "bundle.zip").touch()
    with pytest.raises(BundleError, match="unpacked"):
        load_bundle(tmp_path / "bundle.zip")


def test_a_copy_keeps_its_identity_whichever_release_wrote_it(bundle, copy, tmp_path):
    content = json.loads(bundle.manifest_text) | {"added_later": 1}
    rewrite_manifest(copy, json.dumps(content).encode())
    save_bundle(original := load_bundle(copy), tmp_path / "installed")
    assert load_bundle(tmp_path / "installed") == original


@pytest.mark.parametrize(
    "value",
    ["NaN", "1e999", "9" * 30, '"\\ud800"', '{"\\ud800": 1}', "[" * 400 + "]" * 400, "[" * 99999],
    ids=lambda value: value[:12],
)
def test_a_manifest_holds_nothing_that_the_store_could_not(bundle, copy, value):
    start = b'"provenance": {'
    rewrite_manifest(copy, bundle.manifest_text.replace(start, start + f'"x": {value},'.encode()))
    with pytest.raises(BundleError, match=r"ordinary size|Unicode|too deeply"):
        load_bundle(copy)


@given(st.data(), st.binary(max_size=4), st.integers(0, 4))
def test_a_manifest_with_any_bytes_changed_is_refused_or_can_be_stored(bundle, data, new, cut):
    text = bundle.manifest_text
    at = data.draw(st.integers(0, len(text)))
    try:
        manifest = parse_manifest(text[:at] + new + text[at + cut :])
    except (ValueError, BundleError):
        return
    assert parse_manifest(manifest.to_json().encode()) == manifest


MISFITS = {
    "a further class": lambda m: m["classes"].append("AGC"),
    "the finder as a member": lambda m: m["members"][1].update(file=m["finder"]["file"]),
    "the FMMN as a member": lambda m: m["members"][1].update(file=m["fmmn"]["file"]),
    "a member as the finder": lambda m: m["finder"].update(file=m["members"][0]["file"]),
    "a member as the FMMN": lambda m: m["fmmn"].update(file=m["members"][0]["file"]),
    "32 signs": lambda m: m["slide_rule"].update(
        signs=[m["slide_rule"]["signs"][0] | {"name": str(at)} for at in range(32)]
    ),
    "a sign of no class": lambda m: m["slide_rule"]["signs"][0].update(classes=["AGC"]),
}


@pytest.mark.parametrize("misfit", MISFITS)
def test_a_manifest_that_does_not_describe_its_models_is_refused(bundle, copy, misfit):
    MISFITS[misfit](content := json.loads(bundle.manifest_text))
    rewrite_manifest(copy, json.dumps(content).encode())
    with pytest.raises(BundleError, match=r"manifest describes|slide rule"):
        Screener(load_bundle(copy))
