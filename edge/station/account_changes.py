"""Saying what was done to an account, in the same words on the page and at the command line."""

from edge.base.i18n import _
from edge.store.people import Change, Person


def what_was_added(person: Person) -> str:
    if person.reviewer:
        return _("Added %(name)s.") % {"name": person.name}
    return _("Added %(name)s, who has no PIN and cannot sign.") % {"name": person.name}


def what_changed(change: Change, person: Person) -> str:
    """Names each thing that was done, so that one that was not is missed. `person` is as after."""
    said = []
    if change.password:
        said.append(_("%(name)s has a new password."))
    if change.pin:
        said.append(_("%(name)s has a new PIN and is a reviewer."))
    elif change.reviewer is not None:
        yes, no = _("%(name)s is a reviewer."), _("%(name)s is not a reviewer, and has no PIN.")
        said.append(yes if person.reviewer else no)
    if change.administrator is not None:
        yes, no = _("%(name)s is an administrator."), _("%(name)s is not an administrator.")
        said.append(yes if person.administrator else no)
    if not person.active:
        said.append(_("%(name)s is disabled, and cannot log in or sign."))
    elif change.active:
        said.append(_("%(name)s is enabled."))
    return " ".join(sentence % {"name": person.name} for sentence in said)
