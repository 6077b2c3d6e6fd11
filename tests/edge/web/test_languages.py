import io
import re
from pathlib import Path

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

import edge
from edge.base import i18n
from edge.web.plain_words import plain
from tests.edge.transfer.test_sticks import said
from tests.support.stores import ROOT

CODES = ("fr", "es", "pt")
UPDATE = "run `python3 dev.py translations`, translate what is new, and run it again"
each_language = pytest.mark.parametrize("code", CODES)


def catalogue_of(code):
    with (i18n.SHIPPED / code / "LC_MESSAGES/edge-screen.po").open("rb") as file:
        return read_po(file)


def forms(message):
    return (
        zip(message.id, message.string, strict=True)
        if message.pluralizable
        else [(message.id, message.string)]
    )


def what_must_stay(text):
    return set(
        re.findall(r"%\(\w+\)[-\d.]*[a-z]|%%|`[^`]*`|[<>]|\b(?:NILM|[LH]SIL|ASC-\w+)\b", text)
    )


@pytest.fixture(scope="module")
def messages():
    methods = [("**.py", "python"), ("**.html", "jinja2")]
    return {found[2] for found in extract_from_dir(Path(edge.__file__).parent, methods)}


@each_language
def test_every_message_is_translated_with_its_figures_and_results(code, messages):
    catalogue = catalogue_of(code)
    assert {m.id for m in catalogue if m.id and all(text for _, text in forms(m))} == messages, (
        UPDATE
    )
    pairs = (pair for message in catalogue if message.id for pair in forms(message))
    assert [(en, text) for en, text in pairs if what_must_stay(en) != what_must_stay(text)] == []
    write_mo(compiled := io.BytesIO(), catalogue)
    shipped = i18n.SHIPPED / code / "LC_MESSAGES/edge-screen.mo"
    assert compiled.getvalue() == shipped.read_bytes(), UPDATE


def test_no_message_hides_in_an_f_string_where_it_is_not_extracted():
    sources = Path(edge.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if re.search(r"\{_\(['\"]", path.read_text("utf-8"))
    ] == []


@each_language
def test_the_guide_has_every_section(code):
    def outline(page):
        return re.findall(r"^(#+|\d+\.|\|) ", page.read_text("utf-8"), re.MULTILINE)

    assert outline(ROOT / "docs" / code / "technician.md") == outline(ROOT / "docs/technician.md")


@each_language
def test_a_remedy_that_needs_a_terminal_is_cut_in_any_language(code, data_folder):
    with i18n.speaking(i18n.load_language(code, data_folder)):
        shown = plain("A stored picture is damaged: run `edge-screen verify`.")
        assert "`" not in shown
        assert not shown.startswith(i18n._("That cannot be done here."))


@each_language
def test_pages_and_reports_say_that_a_machine_translated_them(code, visitor, store, sign):
    sign(store, 1)
    visitor.post("/language", code=code)
    mark = i18n._("Machine translation")
    report = visitor.post("/transfer?slide=1", format="html").text
    assert mark != "Machine translation"
    assert (mark in report, f'lang="{code}"' in report, "LSIL" in report) == (True, True, True)
    assert mark in said(visitor.get("/"))


def test_the_rig_keeps_its_language_and_a_tablet_has_its_own(store, visit):
    rig = visit()
    assert rig.post("/language?next=/transfer", code="fr").location == "/transfer"
    assert rig.post("/language", code="../xx").status_code == 400
    i18n.use_language(i18n.Language())
    rig, tablet = visit(), visit("192.0.2.7", host="0.0.0.0")
    assert 'lang="fr"' in tablet.get("/login").text
    tablet.post("/language", code="es")
    tablet.log_in()
    assert ('lang="es"' in tablet.get("/").text, 'lang="fr"' in rig.get("/").text) == (True, True)
