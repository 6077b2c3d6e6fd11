"""Which screens this browser has shown in full, as signing NILM without the glass asks."""

from flask import session

# They are kept in the cookie, which has room for several slides with many gaps each.
MOST_KEPT = 80


def shown() -> list[str]:
    return list(session.get("shown", []))


def note_shown(token: str) -> None:
    session["shown"] = [*(each for each in shown() if each != token), token][-MOST_KEPT:]


def forget_shown() -> None:
    """At a signature, since the next signer at this screen may be someone else."""
    session.pop("shown", None)
