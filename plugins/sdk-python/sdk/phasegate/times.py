"""Times and durations as the host writes them."""

import re
from datetime import UTC, datetime, timedelta

_UNITS = {
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "ms": timedelta(milliseconds=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
}
_TERM = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(_UNITS)})\s*", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> timedelta:
    """Reads `100ms`, `90s`, `1h30m`, `2d` or a number of seconds."""
    terms = text.strip() + ("s" if text.strip().isdigit() else "")
    if not terms or _TERM.sub("", terms):
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 10m or 1h30m")
    return sum((float(number) * _UNITS[unit] for number, unit in _TERM.findall(terms)), timedelta())


def format_duration(duration: timedelta) -> str:
    if duration < timedelta():
        raise ValueError(f"a duration cannot be negative, as {duration} is")
    text = ""
    for unit in ("h", "m", "s", "ms"):
        count, duration = divmod(duration, _UNITS[unit])
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def parse_time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    if time.tzinfo is None:
        raise ValueError(f"{text!r} has no time zone; write it like 2030-01-01T00:00:00Z")
    return time


def format_time(time: datetime) -> str:
    return _in_utc(time).isoformat().replace("+00:00", "Z")


def from_milliseconds(instant: int) -> datetime:
    return _EPOCH + instant * _UNITS["ms"]


def to_milliseconds(time: datetime) -> int:
    return max(0, (_in_utc(time) - _EPOCH) // _UNITS["ms"])


def _in_utc(time: datetime) -> datetime:
    """A time without a zone is in UTC, as `datetime.now()` is in the sandbox."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
