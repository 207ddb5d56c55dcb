"""Times for people."""

from datetime import datetime, timedelta


def moment(seconds: float) -> str:
    """In the local time zone."""
    return datetime.fromtimestamp(seconds).isoformat(" ", "seconds")


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
