"""A reason that is stored in English is shown in the reader's language."""

import ast
import gettext
import re
from pathlib import Path

import pytest

import edge
from edge.base.i18n import Language, speaking
from edge.base.stored_reasons import SENTENCES, translated
from edge.imaging.decoding import header_of

PLACEHOLDER = r"%\((\w+)\)s"


class Bracketing(gettext.NullTranslations):
    def gettext(self, message):
        return f"[{message}]"


BRACKETED = Language("xx", Bracketing())


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_sentence_is_recognised_and_its_english_is_unchanged(sentence):
    stored = re.sub(PLACEHOLDER, r"50% (\1)", sentence)
    assert translated(stored) == stored
    with speaking(BRACKETED):
        assert translated(stored) == f"[{stored}]"
    with speaking(Language("xx", only := gettext.NullTranslations())):
        only.gettext = {sentence: "known"}.__getitem__
        assert translated(stored) == "known"


def test_a_file_s_fault_is_english_until_it_is_shown(tmp_path):
    (empty := tmp_path / "a.png").touch()
    with speaking(BRACKETED):
        fault = header_of(empty, "a.png").fault
        assert fault == "a.png is empty: capture or copy it again."
        assert translated(fault) == f"[{fault}]"


def test_every_refusal_of_a_reader_has_its_sentence():
    root, pieces = Path(edge.__file__).parent, []
    for path in [*root.glob("imaging/**/*.py"), *root.glob("scanning/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            if name in ("UnfitError", "NoPictureError", "ImageError"):
                said = node.args[0]
                parts = said.values if isinstance(said, ast.JoinedStr) else [said]
                pieces += [part.value for part in parts if isinstance(part, ast.Constant)]
    assert len(pieces) > 30
    unknown = {piece for piece in pieces if not any(piece in each for each in SENTENCES)}
    assert unknown <= {"The array ", "×"}
