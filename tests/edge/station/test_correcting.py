"""Slide 1 of the kept store is signed, 2 is finished and unsigned, and 3 is unfinished."""

import csv
import io
import shutil
import unicodedata
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge import CallError, Specimen, Station
from edge.base.errors import EdgeError, PinNeededError
from edge.cli.main import main
from edge.imaging.synthetic import UM_PER_PX
from edge.station.correcting import Grounds
from tests.support.stores import SLIDES, copy_kept

WHY, WITH_PIN = Grounds("Mistyped"), Grounds("Mistyped", "Zoë 李", "314159")


@pytest.fixture
def station(kept):
    return Station(kept)


def listed(station, **shelf):
    return [slide.barcode for slide in station.review.slides(**shelf)]


def exported(station, kind, *slides):
    station.transfer.write(kind, file := io.BytesIO(), slides)
    return file.getvalue()


def send(sender, receiver):
    return receiver.transfer.take_in(io.BytesIO(exported(sender, "slides")))


def test_a_renamed_slide_keeps_all_else_and_frees_its_id(station, frames):
    before = station.review.slide("Zoë/2"), [*station.review.frames("Zoë/2")]
    after = station.correcting.rename("Zoë/2", " Right ", WHY)
    assert vars(after) == vars(before[0]) | {"barcode": "Right"}
    assert [*station.review.frames("Right")] == before[1]
    [correction] = station.correcting.history("Right").corrections
    assert (correction.before, correction.after, correction.reason) == (
        "Zoë/2",
        "Right",
        "Mistyped",
    )
    assert station.scanning.scan("Zoë/2", frames, um_per_px=UM_PER_PX).complete
    assert not station.safekeeping.verify().problems


@pytest.mark.parametrize("taken", ["Zoë/2", "ZOË/2", unicodedata.normalize("NFD", "zoë/2")])
def test_an_id_in_another_case_or_unicode_form_is_the_same_id(station, frames, taken):
    with pytest.raises(CallError):
        station.correcting.rename("deep", taken, WHY)
    with pytest.raises(CallError):
        station.scanning.scan(taken, frames, um_per_px=UM_PER_PX)
    assert (station.review.id_of(taken), len(listed(station))) == (2, len(SLIDES))


def test_a_slide_can_be_renamed_to_another_case_of_its_own_id(station):
    assert station.correcting.rename("deep", "DEEP", WHY).barcode == "DEEP"


def test_a_void_slide_frees_its_id_and_comes_back_whole(station, frames):
    before = station.review.slide("Zoë/2"), station.review.marks("Zoë/2")
    station.correcting.void("Zoë/2", WHY)
    assert ("Zoë/2" in listed(station), len(listed(station, voided=True))) == (False, 1)
    station.scanning.scan("Zoë/2", frames, um_per_px=UM_PER_PX)
    with pytest.raises(CallError):
        station.correcting.unvoid("Zoë/2", WHY)
    back = station.correcting.unvoid("Zoë/2", WHY, "Other")
    assert (vars(back), station.review.marks("Other")) == (
        vars(before[0]) | {"barcode": "Other"},
        before[1],
    )


def test_a_void_slide_takes_no_frames(station, frames):
    void = station.correcting.void("unfinished", WHY)
    with pytest.raises(CallError):
        station.scanning.scan(void.barcode, frames, resume=True)
    assert station.review.slide(3) == void


CHANGES = {
    "rename": lambda c, slide, grounds: c.rename(slide, "Right", grounds),
    "void": lambda c, slide, grounds: c.void(slide, grounds),
    "specimen": lambda c, slide, grounds: c.set_specimen(slide, Specimen.LIQUID_BASED, grounds),
    "withdraw": lambda c, slide, grounds: c.withdraw(slide, [0], grounds),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_signed_slide_needs_a_pin_and_its_exports_say_what_changed(station, change):
    with pytest.raises(PinNeededError):
        CHANGES[change](station.correcting, 1, WHY)
    with pytest.raises(EdgeError):
        CHANGES[change](station.correcting, 1, Grounds("Mistyped", "Zoë 李", "000000"))
    assert not station.correcting.history(1).corrections
    CHANGES[change](station.correcting, 1, WITH_PIN)
    [row] = csv.DictReader(io.StringIO(exported(station, "csv", 1).decode("utf-8-sig")))
    assert "Mistyped" in row["corrections"]
    assert "Zoë 李" in row["corrections"]
    assert "Mistyped" in exported(station, "fhir", 1).decode()
    assert (station.review.summary(1).standing.final is not None) == (change == "rename")


@pytest.mark.parametrize("reason", ["", " \n", "x" * 201, "a\x00b"])
def test_a_correction_needs_a_reason(station, reason):
    with pytest.raises(CallError, match="reason"):
        station.correcting.void("deep", Grounds(reason))


def test_withdrawn_fields_count_for_nothing_until_reinstated(station, frames):
    files = sorted(frames.iterdir())
    own = station.scanning.scan("own", files[:2], um_per_px=UM_PER_PX)
    mixed = station.scanning.scan("mixed", files, um_per_px=UM_PER_PX)
    assert [other.barcode for other in station.review.sharing_pictures("own")] == ["mixed"]
    slide = station.correcting.withdraw("mixed", [2], WHY)
    assert slide.cell_count < mixed.cell_count
    assert vars(slide) == vars(own) | {"barcode": "mixed", "withdrawn_count": 1}
    assert len(station.review.ranking("mixed")) == len(station.review.ranking("own"))
    assert station.correcting.reinstate("mixed", [2], WHY) == mixed
    station.correcting.withdraw("mixed", [0, 1], WHY)
    assert station.review.sharing_pictures("own") == []


def test_adding_a_picture_again_does_not_undo_its_withdrawal(station, frames):
    (frames / "z.png").write_bytes(b"Keeps the scan open")
    whole = station.scanning.scan("S1", frames, um_per_px=UM_PER_PX)
    without = station.correcting.withdraw("S1", [0], WHY)
    assert without.cell_count < whole.cell_count
    shutil.copy(frames / "a.png", frames / "copy.png")
    assert station.scanning.scan("S1", frames, resume=True).cell_count == without.cell_count
    assert station.correcting.reinstate("S1", [0], WHY).cell_count == whole.cell_count


def test_a_scan_that_read_no_picture_leaves_no_slide(station, frames, tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(b"No picture")
    station.scanning.scan("S1", broken, um_per_px=UM_PER_PX)
    assert (sorted(listed(station)), listed(station, voided=True)) == (sorted(SLIDES), [])
    assert station.scanning.scan("S1", frames, um_per_px=UM_PER_PX).complete


def state(station):
    slides = [station.review.stored(number) for number in range(1, len(SLIDES) + 1)]
    return {s.uid: (s.history, vars(s.slide) | {"barcode": s.history.barcode}) for s in slides}


STEPS = st.tuples(
    st.integers(0, 1), st.sampled_from([*CHANGES, "unvoid", "reinstate", "send"]), st.integers(2, 4)
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=4, max_size=10))
def test_two_stores_agree_once_each_has_the_others_corrections(tmp_path, steps):
    shutil.rmtree(root := tmp_path / "stores", ignore_errors=True)
    rig, laptop = stations = Station(copy_kept(root / "rig")), Station(root / "laptop")
    send(rig, laptop)
    changes = CHANGES | {
        "unvoid": lambda c, slide, grounds: c.unvoid(slide, grounds),
        "reinstate": lambda c, slide, grounds: c.reinstate(slide, [0], grounds),
    }
    for side, change, slide in steps:
        if change == "send":
            send(stations[side], stations[1 - side])
            continue
        with suppress(CallError):
            changes[change](stations[side].correcting, slide, WHY)
    send(rig, laptop), send(laptop, rig)
    assert state(rig) == state(laptop)
    assert not (rig.safekeeping.verify().problems)
    assert not (laptop.safekeeping.verify().problems)


def test_a_backup_holds_the_corrections_made_since_the_last_one(station, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    station.safekeeping.back_up(stick)
    station.correcting.rename(1, "Right", WITH_PIN)
    station.correcting.rename(2, "amended", WHY)
    station.correcting.withdraw(3, [1], WHY)
    station.correcting.void(4, WHY)
    new_card = Station(tmp_path / "new")
    new_card.safekeeping.restore(station.safekeeping.back_up(stick).folder)
    assert (state(new_card), listed(new_card)) == (state(station), listed(station))


def test_an_old_backup_undoes_no_correction(station, tmp_path):
    old = station.safekeeping.back_up(tmp_path).folder
    station.correcting.rename(2, "Right", WHY)
    station.correcting.void(4, WHY)
    before = state(station), listed(station)
    station.safekeeping.restore(old)
    assert (state(station), listed(station)) == before


def test_the_commands_correct_a_slide(kept, edge_screen):
    source = edge_screen("show", "Zoë/2", "--json").lines[0]["source"]
    for command in (
        ("rename", "zoë/2", "Right"),
        ("withdraw", "Right", source),
        ("void", "Right"),
        ("unvoid", "Right"),
    ):
        assert edge_screen(*command).status == 2
        assert edge_screen(*command, "--reason=Mistyped").status == 0
    assert edge_screen("show", "Right").out.count("Mistyped") == 4
    assert edge_screen("show", "Right", "--json").lines[-1]["withdrawn_count"] == 1

    signed = ["void", "amended", "--reason=Mistyped"]
    assert "--reviewer" in edge_screen(*signed).err
    assert CliRunner().invoke(main, [*signed, "--reviewer=Zoë 李"], "314159\n").exit_code == 0
    [void] = edge_screen("list", "--voided", "--json").lines
    assert void["slide"].startswith("amended")


@pytest.mark.parametrize("change", ["rename", "void"])
def test_a_parcel_tells_of_the_slide_that_gave_up_its_id(station, frames, tmp_path, change):
    send(station, laptop := Station(tmp_path / "laptop"))
    CHANGES[change](station.correcting, "deep", WHY)
    real = station.scanning.scan("deep", frames, um_per_px=UM_PER_PX)
    laptop.transfer.take_in(parcel := io.BytesIO(exported(station, "slides", "deep")))
    assert laptop.review.slide("deep") == real
    assert len(Station(tmp_path / "other").transfer.take_in(parcel)) == 1
