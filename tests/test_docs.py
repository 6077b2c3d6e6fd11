"""The manual's links lead somewhere, and what it quotes from the product is there."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from convert.cli.main import main as edge_convert
from edge.base.faults import FrameFault, Oddity
from edge.cli.main import main as edge_screen
from edge.scanning import advice

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
MANUAL = [ROOT / "README.md", ROOT / "edge/MODEL_CARD.md", *sorted(DOCS.rglob("*.md"))]
# The changelog may name commands that are gone, so only its links are checked.
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]
PROGRAMS = {"edge-screen": edge_screen, "edge-convert": edge_convert}
SCRIPTS = (
    "benchmarks/**/*.py",
    "firmware_scripts/*.py",
    "firmware_scripts/kit/*.sh",
    "firmware_scripts/kit/bin/*",
)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
# A program's name, unless it ends a path or is an option's value, then the rest of that command.
CALL = re.compile(r"(?<![\w/.-])(?<!-\w )(edge-screen|edge-convert) +(.*?)(?= [#|&]|;|$)")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            title = "".join(span.content for span in heading.children)
            found.add(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    return found


def links(page):
    """Each link or picture within the project: as written, then its file and its anchor."""
    for span in spans(page):
        if written := span.attrs.get("href") or span.attrs.get("src"):
            url = urlsplit(written)
            if not url.scheme:
                file = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield written, file, unquote(url.fragment)


def code_lines(page):
    for token in (*blocks(page), *spans(page)):
        if token.type in ("code_block", "fence", "code_inline"):
            yield from token.content.replace("\\\n", " ").splitlines()


def subcommands(command):
    if not isinstance(command, click.Group):
        return {}
    context = click.Context(command)
    return {name: command.get_command(context, name) for name in command.list_commands(context)}


def options_of(command):
    params = command.get_params(click.Context(command))
    return {name for param in params for name in param.opts + param.secondary_opts}


def all_options(command):
    return options_of(command).union(*map(all_options, subcommands(command).values()))


def can_be_called(command, arguments):
    """Whether the commands and options in `arguments` exist. Their values are not looked at."""
    first, _, rest = arguments.strip().partition(" ")
    if subcommands(command) and re.fullmatch("[a-z][a-z-]*", first):
        return first in subcommands(command) and can_be_called(subcommands(command)[first], rest)
    return set(OPTION.findall(arguments)) <= options_of(command)


def first_words(message):
    """What the manual calls a message by: all that comes before its advice."""
    return re.split("[:.,]| and is ", message)[0]


@each(PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        written
        for written, file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {file for _, file, _ in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@each(MANUAL)
def test_commands_exist_and_take_the_options_shown(page):
    calls = [call for line in code_lines(page) for call in CALL.findall(line)]
    assert [call for call in calls if not can_be_called(PROGRAMS[call[0]], call[1])] == []


@each(MANUAL)
def test_commands_shown_without_their_program_exist(page):
    """As in "run `verify --accept-loss`"."""
    wrong = []
    for code in (span.content for span in spans(page) if span.type == "code_inline"):
        programs = [p for p in PROGRAMS.values() if code.partition(" ")[0] in subcommands(p)]
        if programs and not any(can_be_called(program, code) for program in programs):
            wrong.append(code)
    assert wrong == []


@each(MANUAL)
def test_options_shown_alone_belong_to_a_program_or_a_script(page):
    known = all_options(edge_screen) | all_options(edge_convert)
    for pattern in SCRIPTS:
        for script in ROOT.glob(pattern):
            known |= set(OPTION.findall(script.read_text(encoding="utf-8")))
    shown = {o for line in code_lines(page) if line.startswith("--") for o in OPTION.findall(line)}
    assert shown - known == set()


@each(MANUAL)
def test_benchmarks_shown_exist(page):
    names = re.findall(r"-m benchmarks\.(\w+)", "\n".join(code_lines(page)))
    assert set(names) - {path.stem for path in (ROOT / "benchmarks").iterdir()} == set()


def test_every_command_and_option_of_edge_screen_is_in_the_manual():
    assert set(subcommands(edge_screen)) - set(code_lines(DOCS / "reference/commands.md")) == set()
    shown = {o for page in MANUAL for line in code_lines(page) for o in OPTION.findall(line)}
    assert {o for o in all_options(edge_screen) if o.startswith("--")} - shown <= {"--version"}


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("technician.md", [first_words(fault.advice) for fault in FrameFault]),
        (
            "technician.md",
            [first_words(v) for k, v in vars(advice).items() if isinstance(v, str) and k.isupper()],
        ),
        ("cytologist.md", [first_words(oddity.sentence) for oddity in Oddity]),
        ("reference/scanning.md", [f"`{fault}`" for fault in FrameFault]),
        ("reference/outcomes.md", [f"`{oddity}`" for oddity in Oddity]),
    ],
    ids=["faults", "advice", "oddities", "fault codes", "oddity codes"],
)
def test_every_message_and_code_is_explained_to_its_reader(page, expected):
    text = (DOCS / page).read_text(encoding="utf-8")
    assert [words for words in expected if words not in text] == []


@pytest.mark.parametrize(
    ("line", "exists"),
    [
        ("sudo edge-screen user add NAME [--reviewer]  # or --no-such", True),
        ("edge-screen scan photos/", False),
        ("edge-screen user remove NAME", False),
        ("edge-screen list --slide S1", False),
        ("edge-convert train cells --resume", False),
    ],
)
def test_a_wrong_command_or_option_is_noticed(line, exists):
    [(program, arguments)] = CALL.findall(line)
    assert can_be_called(PROGRAMS[program], arguments) is exists
