"""Whether the dates that slides and signatures get can be believed."""

from datetime import UTC, datetime, timedelta

from edge.base.clock import clock_is_trusted
from edge.store.store import Store
from edge.upkeep.doctor.finding import Finding, Level

# Slides may have come from another machine, whose clock differs a little from this one's.
ALLOWED_LAG = timedelta(minutes=10)
SET_CLOCK = (
    "Set it with `sudo date -s 'YYYY-MM-DD HH:MM'` or connect a network. To keep it, fit the RTC"
    " battery (Pi 5) or a DS3231 module (Pi 4)."
)


def check_clock(store: Store) -> Finding:
    started_at = store.slides.latest_start() if store.exists else None
    now, latest = datetime.now(UTC), datetime.fromisoformat(started_at) if started_at else None
    reads = f"It reads {now.astimezone():%Y-%m-%d %H:%M %Z}"
    if latest and now < latest - ALLOWED_LAG:
        detail = f"{reads}, but a stored slide is dated {latest:%Y-%m-%d %H:%M} UTC."
        return Finding(Level.WARNING, detail, SET_CLOCK)
    if not clock_is_trusted():
        detail = f"{reads}, and neither a network nor a battery clock has set it."
        return Finding(Level.WARNING, detail, SET_CLOCK)
    return Finding(Level.OK, f"{reads}.")
