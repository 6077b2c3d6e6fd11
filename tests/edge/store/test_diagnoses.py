import pytest

from edge.base.errors import DamageError
from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from edge.store.worklist import Shelf
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from tests.support.stores import copy_kept, open_store, packed, sign_kept, tamper

UNSIGNED = 2


@pytest.fixture
def rig(kept):
    with open_store(kept) as store:
        yield store


@pytest.fixture
def laptop(tmp_path):
    with open_store(copy_kept(tmp_path / "laptop")) as store:
        yield store


def standing(store):
    """The slide's diagnosis, and the one shelf that it is on and counted on."""
    shelves = {shelf: store.worklist.slides_on(shelf) for shelf in Shelf}
    assert store.worklist.counts() == {shelf: len(on) for shelf, on in shelves.items()}
    (shelf,) = (shelf for shelf, on in shelves.items() if UNSIGNED in on)
    return summary_of(store, UNSIGNED).diagnosis, shelf


def exchange(one, other):
    for sender, receiver in ((one, other), (other, one)):
        receive(receiver, packed(sender, "signatures", UNSIGNED))


def test_a_diagnosis_is_given_changed_and_taken_back_on_the_record(rig):
    assert standing(rig) == (None, Shelf.AWAITING)
    for result in (Result.LSIL, Result.HSIL, None):
        assert rig.diagnoses.record(UNSIGNED, result, "Zoë")
        assert not rig.diagnoses.record(UNSIGNED, result, "Zoë")
        assert standing(rig) == (result, Shelf.REFERENCE if result else Shelf.AWAITING)
    entries = rig.slides.stored(UNSIGNED).known.entries
    assert [(e.result, e.by) for e in entries] == [("LSIL", "Zoë"), ("HSIL", "Zoë"), (None, "Zoë")]
    assert not rig.audit().problems


def test_a_signature_outranks_it(rig):
    rig.diagnoses.record(UNSIGNED, Result.NILM)
    (entry,) = rig.worklist.page(Shelf.REFERENCE).entries
    assert (entry.result, entry.known) == (None, Result.NILM)
    sign_kept(rig, UNSIGNED, Result.HSIL, glass_read=True)
    assert standing(rig) == (Result.HSIL, Shelf.SIGNED)
    rig.corrections.record(UNSIGNED, Change.WITHDRAW, "Another's", frames=(0,))
    assert standing(rig) == (None, Shelf.AWAITING)


def test_a_renamed_slide_returns_to_the_worklist_until_it_is_given_a_diagnosis_again(rig):
    rig.diagnoses.record(UNSIGNED, Result.NILM)
    rig.corrections.record(UNSIGNED, Change.RENAME, "Wrong ID", before="Zoë/2", after="P7")
    assert standing(rig) == (None, Shelf.AWAITING)
    assert rig.diagnoses.record(UNSIGNED, Result.NILM)
    assert standing(rig) == (Result.NILM, Shelf.REFERENCE)


def test_a_void_slide_has_no_diagnosis_until_it_is_brought_back(rig):
    rig.diagnoses.record(UNSIGNED, Result.LSIL)
    rig.corrections.record(UNSIGNED, Change.VOID, "Cracked", before="Zoë/2", after="Zoë/2")
    assert standing(rig) == (None, Shelf.VOIDED)
    rig.corrections.record(UNSIGNED, Change.UNVOID, "It was not", before="Zoë/2", after="Zoë/2")
    assert standing(rig) == (Result.LSIL, Shelf.REFERENCE)


def test_two_stores_that_disagree_have_no_diagnosis_until_one_settles_it(rig, laptop):
    rig.diagnoses.record(UNSIGNED, Result.NILM)
    laptop.diagnoses.record(UNSIGNED, Result.HSIL)
    exchange(rig, laptop)
    assert standing(rig) == standing(laptop) == (None, Shelf.AWAITING)
    laptop.diagnoses.record(UNSIGNED, Result.HSIL)
    exchange(rig, laptop)
    assert standing(rig) == standing(laptop) == (Result.HSIL, Shelf.REFERENCE)


def test_parcels_and_backups_carry_it(rig, edge_screen, tmp_path, monkeypatch):
    rig.diagnoses.record(UNSIGNED, Result.NILM, "Zoë")
    rig.diagnoses.record(UNSIGNED, Result.ASC_H)
    known = rig.slides.stored(UNSIGNED).known
    with open_store(tmp_path / "other") as other:
        (receipt,) = receive(other, packed(rig, "slides", UNSIGNED))
        assert "Known diagnosis entered: ASC-H" in receipt.message
        assert other.slides.stored(receipt.slide_id).known == known
    assert edge_screen("backup", tmp_path / "backup").status == 0
    monkeypatch.setenv("EDGE_SCREEN_DATA", str(tmp_path / "new"))
    assert edge_screen("restore", tmp_path / "backup").status == 0
    with open_store(tmp_path / "new") as new:
        assert new.slides.stored(UNSIGNED).known == known
        assert standing(new) == (Result.ASC_H, Shelf.REFERENCE)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE known_diagnoses SET record = replace(record, 'HSIL', 'NILM')",
        "DELETE FROM known_diagnoses",
    ],
)
def test_damage_to_it_is_found(rig, damage):
    rig.diagnoses.record(UNSIGNED, Result.HSIL)
    tamper(rig.folder, damage)
    assert [p.detail for p in rig.audit().problems] == [
        "The hash chain does not match its known diagnosis."
    ]
    with pytest.raises(DamageError):
        summary_of(rig, UNSIGNED)
