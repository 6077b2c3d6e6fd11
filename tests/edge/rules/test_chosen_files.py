from hypothesis import given
from hypothesis import strategies as st

from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.rules.chosen_files import Arrival, ChosenFile, FileList, FileState
from edge.rules.ledger import Ledger
from edge.rules.outcome import Sign, SlideRule
from edge.rules.tally import Effect

RULE = SlideRule((Sign("any", ("HSIL",), 0.5, 0.01, 1, 0.02),), 0.5)
NAMES = st.sampled_from(["a.jpg", "a.jpg (2)", "b.jpg", "image.jpg"])
FILES = st.builds(ChosenFile, NAMES, st.integers(0, 2), st.none() | st.integers(0, 2))
ARRIVALS = st.builds(Arrival, NAMES, st.sampled_from(Status), st.booleans())


@given(st.lists(st.lists(FILES, max_size=8), max_size=4), st.lists(ARRIVALS, max_size=3))
def test_each_content_is_listed_once_under_a_source_of_its_own(choices, arrivals):
    listed = []
    for choice in choices:
        listed += FileList(listed, arrivals).choose(choice)
    files, chosen = FileList(listed, arrivals), [file for choice in choices for file in choice]
    assert sorted(files.sources(FileState.AWAITED)) == sorted(each.source for each in listed)
    contents = [each.file.content for each in listed if each.file.content]
    assert sorted(contents) == sorted({file.content for file in chosen if file.content})
    for file in (file for file in chosen if not file.content):
        most = max(choice.count(file) for choice in choices)
        assert [each.file for each in listed].count(file) == most
    assert not any(files.choose(choice) for choice in choices)


@given(st.lists(FILES, max_size=5), st.lists(ARRIVALS, max_size=10))
def test_what_is_missing_is_what_the_tally_counts_once_the_slide_is_finished(choice, arrivals):
    listed = FileList([], []).choose(choice)
    files = FileList(listed, arrivals)
    at_finish = [Arrival(s, Status.UNREADABLE, False) for s in files.sources(FileState.AWAITED)]
    ledger = Ledger(RULE, withdrawn={at for at, each in enumerate(arrivals) if each.withdrawn})
    for each in arrivals + at_finish:
        fault = FrameFault.UNREADABLE if each.status is Status.UNREADABLE else None
        ledger.enter(Frame(each.source, each.status, fault=fault), Effect())
    assert sorted(ledger.tally.unreadable) == sorted(files.missing)
    assert sorted(FileList(listed, arrivals + at_finish).missing) == sorted(files.missing)
