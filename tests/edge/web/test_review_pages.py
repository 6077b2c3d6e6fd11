import io
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import edge
from edge.base import i18n
from edge.rules import wording
from edge.rules.bethesda import Result
from edge.rules.marks import NOT_A_CELL
from edge.store import worklist
from edge.store.worklist import Shelf
from tests.support.mistakes import add_frames, blurred, correct
from tests.support.pages import AWKWARD, REVIEWER, rewrite
from tests.support.stores import sql


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []


def crawl(visitor):
    """Every page that links lead to, with only two of the many cells."""
    pages, waiting, seen = {}, ["/", "/login"], set()
    while waiting:
        path = waiting.pop()
        kind = "cell" + path[-1] if re.fullmatch(r"/cells/\d+(\?.*)?", path) else path
        if kind not in seen and not re.search(r"\.jpg$|^data:|^#", path):
            seen.add(kind)
            with visitor.get(path, follow_redirects=True) as answer:
                assert (path[0], answer.status_code) == ("/", 200), path
                if answer.mimetype == "text/html":
                    pages[path] = Page(answer.text)
                    waiting += pages[path].links
    return pages


def shown(visitor, path, kind):
    return [int(n) for n in re.findall(rf'href="/{kind}/(\d+)["?]', visitor.get(path).text)]


def test_users_text_stays_text_and_every_page_has_the_notice(store, visitor, sign):
    for slide_id in range(2, 6):
        sign(store, slide_id, note=" ".join(AWKWARD))
    sign(store, 3, amendment_reason=AWKWARD[1])
    pages = crawl(visitor)
    assert {"/slides/3/report", "/slides/3/sign", "/scan/6", "/people", "/calibrate"} <= set(pages)
    for path, page in pages.items():
        assert wording.NOTICE in page.texts, path
        assert all("src" in attributes for tag, attributes in page.tags if tag == "script"), path
        assert "i" not in dict(page.tags), path
    assert set(AWKWARD) <= set(pages["/?shelf=signed"].texts)
    assert {AWKWARD[1], " ".join(AWKWARD), REVIEWER} <= set(pages["/slides/3/report"].texts)


def test_the_worklist_is_most_suspicious_first_and_loses_signed_slides(store, visitor, sign):
    rewrite(store, "UPDATE slides SET outcome = 'routine-review', score = (id * 3 % 7) / 20.0")
    rewrite(store, "UPDATE slides SET outcome = 'priority-review' WHERE id = 5")
    assert shown(visitor, "/", "slides") == [5, 2, 4, 6, 1, 3]
    sign(store, 4)
    sign(store, 1)
    assert shown(visitor, "/", "slides") == [5, 2, 6, 3]
    assert shown(visitor, "/?shelf=signed", "slides") == [1, 4]
    assert shown(visitor, "/?q=ZOË", "slides") == [5]
    assert shown(visitor, "/?q=s1", "slides") == [1]


def test_pages_of_the_worklist_miss_no_slide(store, monkeypatch):
    monkeypatch.setattr(worklist, "PAGE_LENGTH", 3)
    pages = [store.worklist.page(Shelf.AWAITING, number) for number in (0, 1)]
    assert [page.more for page in pages] == [True, False]
    assert sorted(entry.id for page in pages for entry in page.entries) == [1, 2, 3, 4, 5, 6]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("sS1.=+/xëË李*?[]^%_'-", min_size=1, max_size=3))
def test_search_takes_its_text_literally(store, text):
    slides = [row[0] for row in sql(store, "SELECT slide FROM slides")]
    found = {entry.slide.barcode for entry in store.worklist.search(text).entries}
    assert found == {slide for slide in slides if text.lower() in slide.lower()}


def test_a_full_disk_is_warned_of_before_work_is_put_into_it(visitor, monkeypatch):
    for free, warned in ((1e8, True), (1e12, False)):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        for path in ("/scan", "/slides/1/sign"):
            assert ("nearly full" in visitor.get(path).text) == warned


def test_a_cell_shows_each_vote_and_a_mark_moves_on(store, visitor, bundle):
    ranking = shown(visitor, "/slides/1", "cells")
    texts = Page(visitor.get(f"/cells/{ranking[0]}").text).texts
    (votes,) = sql(store, "SELECT members FROM cells WHERE id = ?", (ranking[0],))[0]
    ran = {member.name for member in bundle.manifest.members if member.name in votes}
    assert len(ran) >= 2
    assert {"Second opinion (FMMN)", *ran} <= set(texts)
    assert visitor.post(f"/cells/{ranking[0]}", label=NOT_A_CELL).location == f"/cells/{ranking[1]}"
    assert visitor.post(f"/cells/{ranking[29]}", label=NOT_A_CELL).location == "/slides/1"
    assert visitor.post(f"/cells/{ranking[1]}", label="benign-ish").status_code == 400
    visitor.post(f"/cells/{ranking[0]}", label="")
    assert store.reviews.marks(1) == {ranking[29]: NOT_A_CELL}
    assert shown(visitor, "/slides/1?show=marked", "cells") == [ranking[29]]


def test_marks_after_a_signature_are_called_unsigned(store, visitor, sign):
    sign(store, 1, Result.NILM, glass_read=True)
    assert "since the signature" not in visitor.get("/slides/1").text
    store.reviews.mark(store.frames.ranking(1)[:1][0], NOT_A_CELL, None)
    assert "since the signature" in visitor.get("/slides/1").text


def test_every_screened_field_can_be_browsed(visitor):
    fields = shown(visitor, "/slides/1/fields", "fields")
    pictures = [Image.open(io.BytesIO(visitor.get(f"/fields/{n}.jpg").data)) for n in fields]
    assert [round(picture.width / picture.height, 2) for picture in pictures] == [1.25, 1.25]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 404) for path in ("/slides/99", "/cells/0", "/fields/99.jpg", "/scan/99/status")),
        (f"/slides/{10**30}", 404),
        ("/transfer?slide=99", 404),
        ("/?page=-1", 400),
        (f"/slides/1?page={10**30}", 400),
        ("/?q=%00", 400),
        ("/calibrate/scale", 400),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(visitor, path, status):
    answer = visitor.get(path)
    assert (answer.status_code, wording.NOTICE in answer.text) == (status, True)


def test_an_oversized_form_is_refused(visitor):
    assert visitor.post("/slides/1/sign", note="x" * 100_000).status_code == 413


def test_all_wording_can_be_translated(
    store, visitor, sign, data_folder, bundle, screener, smears, request
):
    catalogue = Catalog("eo", fuzzy=False)
    methods = [("**.py", "python"), ("**.html", "jinja2")]
    for _, _, message, *_ in extract_from_dir(Path(edge.__file__).parent, methods):
        plural = isinstance(message, tuple)
        catalogue.add(message, tuple(f"«{m}»" for m in message) if plural else f"«{message}»")
    (folder := data_folder / "locale/eo/LC_MESSAGES").mkdir(parents=True)
    with (folder / "edge-screen.mo").open("wb") as file:
        write_mo(file, catalogue)
    i18n.use_language(i18n.load_language("eo", data_folder))
    sign(store, 1)
    add_frames(store, screener, "open", {"1.png": blurred(smears[1])})
    correct(visitor, 6, "frames", frame=0, reason="1")
    correct(visitor, 2, "void", reason="2")

    names = [REVIEWER, *AWKWARD, "open", "edge-screen", "simulated", "FMMN", "UTC", "png"]
    names += ["English", "Español", "Français", "Português", "Traducción automática"]
    names += ["Traduction automatique", "Tradução automática"]
    names += [*bundle.manifest.classes, *Result, *(m.name for m in bundle.manifest.members)]
    names += [bundle.identity[:12], *re.findall("....", bundle.identity)]
    for path, page in crawl(visitor).items():
        labels = [a.get(name, "") for _, a in page.tags for name in ("aria-label", "alt", "title")]
        text = re.sub(
            "«([^«»]|«[^«»]*»)*»|void [0-9a-f]{6}|[A-Z]\\w+/\\w+", "", " ".join(page.texts + labels)
        )
        for name in sorted(names, key=len, reverse=True):
            text = text.replace(name, "")
        assert not re.findall("[A-Za-z]{3,}", text), path
        assert dict(page.tags)["html"]["lang"] == "eo"


def test_an_unknown_language_is_refused(edge_screen, tmp_path):
    result = edge_screen("export", "--format=csv", "--out", tmp_path / "a.csv", "--language=xx")
    assert (result.status, "no translation" in result.err) == (2, True)
