"""The one record per batch, from which the batch span, the batch log, /stats and /metrics derive."""

import dataclasses
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple


@dataclass
class Member:
    request_id: str
    page: int
    wait_seconds: float
    team: str = ""
    process_seconds: float | None = None  # It is None until the page ends.
    error: str | None = None
    tokens: int = 0
    status: str = "ok"  # This counts only without an error.


class Ending(NamedTuple):
    """Says how a page ended, for the records. `attributes` go on its wait span."""

    error: str | None = None
    tokens: int = 0
    attributes: dict[str, Any] | None = None
    status: str = "ok"


@dataclass
class BatchRecord:
    """Describes one batch.

    `in_flight` and `waiting` count pages as the batch left, and `in_flight` includes its own.
    """

    batch_id: int
    options: Any
    reason: str
    bulk: bool
    left_at: float  # This is on the monotonic clock.
    in_flight: int
    waiting: int
    members: list[Member]
    start: float = field(default_factory=time.time)
    engine_load: dict[str, float] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def seconds(self) -> float:
        return max(member.process_seconds or 0 for member in self.members)

    @property
    def failures(self) -> int:
        return sum(member.error not in (None, "cancelled") for member in self.members)

    @property
    def options_name(self) -> str:
        return options_name(self.options)

    def as_json(self) -> dict[str, Any]:
        return {
            "batch_id": self.batch_id,
            "start": _timestamp(self.start),
            "end": _timestamp(self.start + self.seconds),
            "duration_ms": round(self.seconds * 1000, 1),
            "size": self.size,
            "options": _option_values(self.options),
            "class": class_name(self.bulk),
            "reason": self.reason,
            "oldest_wait_ms": round(max(member.wait_seconds for member in self.members) * 1000, 1),
            "in_flight": self.in_flight,
            "waiting": self.waiting,
            "failures": self.failures,
            "request_ids": [member.request_id for member in self.members],
            "pages": [member.page for member in self.members],
            "tokens": sum(member.tokens for member in self.members),
            **self.engine_load,
        }


def class_name(bulk: bool) -> str:
    return "bulk" if bulk else "interactive"


def options_name(options: Any) -> str:
    return ",".join(f"{name}={str(value).lower()}" for name, value in _option_values(options).items())


def _option_values(options: Any) -> dict[str, Any]:
    return dict(vars(options)) if dataclasses.is_dataclass(options) else {"key": options}


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
