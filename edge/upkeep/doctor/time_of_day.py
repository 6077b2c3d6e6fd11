"""Whether the dates that slides and signatures get can be believed."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge.base.clock import clock_is_trusted
from edge.store.database import FILE_NAME, open_store
from edge.store.gallery import stored_slide
from edge.upkeep.doctor.finding import Finding, Level

# Slides may have come from another machine, whose clock differs a little from this one's.
ALLOWED_LAG = timedelta(minutes=10)
SET_CLOCK = (
    "Set it with `sudo date -s 'YYYY-MM-DD HH:MM'` or connect a network. To keep it, fit the RTC"
    " battery (Pi 5) or a DS3231 module (Pi 4)."
)


def _latest_slide(data: Path) -> datetime | None:
    if not (data / FILE_NAME).exists():
        return None
    with open_store(data) as db:
        row = db.execute("SELECT id FROM slides ORDER BY started_at DESC LIMIT 1").fetchone()
        return datetime.fromisoformat(stored_slide(db, row["id"]).started_at) if row else None


def check_clock(data: Path) -> Finding:
    now, latest = datetime.now(UTC), _latest_slide(data)
    reads = f"It reads {now.astimezone():%Y-%m-%d %H:%M %Z}"
    if latest and now < latest - ALLOWED_LAG:
        detail = f"{reads}, but a stored slide is dated {latest:%Y-%m-%d %H:%M} UTC."
        return Finding(Level.WARNING, detail, SET_CLOCK)
    if not clock_is_trusted():
        detail = f"{reads}, and neither a network nor a battery clock has set it."
        return Finding(Level.WARNING, detail, SET_CLOCK)
    return Finding(Level.OK, f"{reads}.")
