import io
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.released import KEY
from edge.base.errors import CallError, NoKeyError
from edge.cli.main import main
from edge.rules.programme_key import ProgrammeKey, typed_key
from edge.station.station import Station
from edge.store.keys import Keyring
from edge.transfer.sealing import BrokenSealError, sealing, unseal
from tests.support.stores import KEPT, SLIDES, dump, flip

keys = st.binary(min_size=16, max_size=16).map(ProgrammeKey)


def sealed(content, purpose="test"):
    with sealing(KEY, purpose, file := io.BytesIO()) as plain:
        plain.write(content)
    return file.getvalue()


def opened(content, purpose="test"):
    unseal(Keyring(KEY), purpose, io.BytesIO(content), plain := io.BytesIO())
    return plain.getvalue()


@pytest.fixture
def use_key():
    def use_key(folder, text, *options):
        environment = {"EDGE_SCREEN_DATA": str(folder)}
        return CliRunner().invoke(main, ["key", "use", *options], input=text, env=environment)

    return use_key


@given(st.integers(0, 40_000), st.data())
def test_a_seal_opens_only_whole_unchanged_and_for_its_purpose(length, data):
    content = sealed(b"x" * length)
    assert opened(content) == b"x" * length
    at, changed = (
        data.draw(st.integers(0, len(content) - 1) | st.integers(0, 90)),
        bytearray(content),
    )
    changed[at] ^= data.draw(st.integers(1, 255))
    for spoilt in (bytes(changed), content[:at], content + b"x", sealed(b"x" * length, "other")):
        with pytest.raises(BrokenSealError):
            opened(spoilt)


@given(keys, st.sampled_from(["-", " ", "", "–", "\n"]), st.booleans())
def test_a_key_is_read_however_it_is_copied(key, between, lower):
    text = key.text.replace("-", between).replace("0", "O").replace("1", "l")
    assert typed_key(f" {text.lower() if lower else text}\r\n") == key


@given(keys, st.integers(0, 31), st.sampled_from("23456789ABCDEFGHJKMNPQRSTUVWXYZé"))
def test_a_slip_in_a_key_is_noticed(key, at, sign):
    signs = key.text.replace("-", "")
    for slip in {signs[:at] + sign + signs[at + 1 :], signs[:at] + signs[at + 1 :]} - {signs}:
        with pytest.raises(CallError):
            typed_key(slip)


def test_with_no_key_nothing_is_written_and_the_remedy_is_given(no_key, kept, at, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    for command in (
        ("backup", stick),
        ("archive", "--to", stick),
        ("export", "--format=slides", "--out", stick),
        ("export", "--format=signatures", "--out", stick),
    ):
        result = at(kept, *command)
        assert (result.status, "key new" in result.err, [*stick.iterdir()]) == (2, True, [])
    assert at(kept, "export", "--format=csv", "--out", stick).status == 0


def test_nothing_on_a_stick_shows_an_id_a_name_or_a_picture(kept, at, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    at(kept, "bundle", "install", KEPT / "bundle")
    for command in (
        ("export", "--format=slides", "--out", stick, "amended"),
        ("export", "--format=signatures", "--out", stick, "amended"),
        ("backup", stick),
        ("archive", "--to", stick),
    ):
        assert at(kept, *command).status == 0
    files = [path for path in stick.rglob("*") if path.is_file()]
    everything = b"".join(bytes(path.relative_to(stick)) + path.read_bytes() for path in files)
    telling = b"amended", b"unfinished", b"Koilocytes", b'HSIL"', b"JFIF\0", b".json", KEY.secret
    assert len(files) > 10
    assert [word for word in telling if word in everything] == []
    assert not any(map(zipfile.is_zipfile, files))


@pytest.mark.parametrize("place", [0, 25, 40, 5000, -1])
def test_a_parcel_with_one_changed_byte_brings_nothing_in(kept, at, shown, tmp_path, place):
    at(kept, "export", "--format=slides", "--out", parcel := tmp_path / "a.parcel")
    flip(parcel, place)
    for options in ((), ("--unsealed",)):
        assert at(laptop := tmp_path / "laptop", "import", parcel, *options).status == 1
        assert shown(laptop) == {}


def test_every_file_of_a_backup_or_an_archive_is_checked(kept, at, tmp_path):
    at(kept, "bundle", "install", KEPT / "bundle")
    at(kept, "backup", backup := tmp_path / "backup")
    at(kept, "archive", "--to", archive := tmp_path / "archive")
    at(kept, "backup", backup)
    keeping = Station(kept).safekeeping
    for folder in (backup, archive):
        assert keeping.verify(folder).problems == ()
        for path in folder.rglob("*.sealed"):
            flip(path, -20)
            assert keeping.verify(folder).problems, path
            flip(path, -20)


def test_another_programmes_key_opens_nothing(no_key, kept, at, use_key, shown, tmp_path):
    key = at(kept, "key", "new").out
    assert key == f"{typed_key(key).text}\n"
    at(kept, "export", "--format=slides", "--out", parcel := tmp_path / "a.parcel")
    at(kept, "backup", backup := tmp_path / "backup")
    at(kept, "archive", "--to", archive := tmp_path / "archive")
    at(other := tmp_path / "other", "key", "new")
    for command in (("import", parcel), ("restore", backup), ("restore", archive)):
        result = at(other, *command)
        assert (result.status, shown(other)) == (1, {})
        assert f"sealed with key {typed_key(key).name}" in result.out + result.err
    assert use_key(other, key[:-3]).exit_code == 2
    assert use_key(other, key.encode("utf-16")).exit_code == 0
    assert (at(other, "import", parcel).status, tuple(shown(other))) == (0, SLIDES)


def test_the_latest_sheet_opens_all_that_former_keys_sealed(no_key, kept, at, use_key, tmp_path):
    first = at(kept, "key", "new").out
    at(kept, "export", "--format=slides", "--out", parcel := tmp_path / "a.parcel")
    at(kept, "backup", stick := tmp_path / "stick")
    at(kept, "archive", "--to", disk := tmp_path / "disk")
    second = at(kept, "key", "new").out
    assert "no longer the one in use" in at(kept, "import", parcel).out
    assert at(kept, "backup", stick).status == 0
    use_key(new := tmp_path / "new", second)
    assert at(new, "restore", stick).status == 0
    assert at(new, "recall", "amended", "--from", disk).status == at(new, "verify").status == 0
    assert use_key(new, first, "--former").exit_code == 0
    names = [typed_key(key).name for key in (second, first)]
    assert at(new, "key", "show").out.split() == ["In", "use", names[0], "Former", names[1]]
    use_key(thief := tmp_path / "thief", first)
    assert at(thief, "restore", stick).status == 1


def test_a_released_parcel_comes_in_only_on_someones_word(no_key, at, shown, tmp_path):
    result = at(laptop := tmp_path / "laptop", "import", KEPT / "slides.parcel")
    assert (result.status, "--unsealed" in result.err, shown(laptop)) == (1, True, {})
    result = at(laptop, "import", "--unsealed", KEPT / "slides.parcel")
    assert (result.status, "no seal" in result.out, bool(shown(laptop))) == (0, True, True)


def test_damaged_keys_stop_sealing_until_one_is_entered(no_key, kept, at, use_key, tmp_path):
    key, before = at(kept, "key", "new").out, dump(kept)
    assert (kept / "keys.json").stat().st_mode & 0o077 == 0
    flip(kept / "keys.json", 20)
    with pytest.raises(NoKeyError, match="damaged"):
        Station(kept).safekeeping.back_up(tmp_path / "backup")
    assert use_key(kept, key).exit_code == 0
    assert (Station(kept).keys.ring(), dump(kept)) == (Keyring(typed_key(key)), before)


def test_a_stolen_key_never_seals_its_successor(no_key, kept, at, use_key, tmp_path):
    stolen, successor = (at(kept, "key", "new").out for _ in range(2))
    use_key(kept, stolen)
    at(kept, "backup", backup := tmp_path / "backup")
    use_key(thief := tmp_path / "thief", stolen)
    assert at(thief, "restore", backup).status == 0
    assert Station(thief).keys.ring().all == (typed_key(stolen),)
    use_key(kept, successor)
    assert "no longer the one in use" in at(kept, "restore", backup).out


def test_damage_to_the_last_run_does_not_lock_the_former_keys_away(
    no_key, kept, at, use_key, shown, tmp_path
):
    for day in range(3):
        if day < 2:
            key = at(kept, "key", "new").out
        at(kept, "laboratory", f"Day {day}")
        at(kept, "backup", backup := tmp_path / "backup")
    flip(backup / "000003/contents.sealed", 100)
    use_key(new := tmp_path / "new", key)
    assert at(new, "restore", "--same-rig", backup).status == 1
    assert (shown(new), Station(new).laboratory.name) == (shown(kept), "Day 1")
