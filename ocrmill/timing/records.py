"""The one record per batch, from which the batch span, the batch log, /stats and /metrics derive."""

import dataclasses
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any


@dataclass
class Member:
    request_id: str
    page: int
    wait_seconds: float
    process_seconds: float | None = None  # It is None until the page ends.
    error: str | None = None
    tokens: int = 0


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
    def option_values(self) -> dict[str, Any]:
        return dict(vars(self.options)) if dataclasses.is_dataclass(self.options) else {"key": self.options}

    @property
    def options_name(self) -> str:
        return ",".join(f"{name}={str(value).lower()}" for name, value in self.option_values.items())

    def as_json(self) -> dict[str, Any]:
        return {
            "batch_id": self.batch_id,
            "start": _timestamp(self.start),
            "end": _timestamp(self.start + self.seconds),
            "duration_ms": round(self.seconds * 1000, 1),
            "size": self.size,
            "options": self.option_values,
            "class": "bulk" if self.bulk else "interactive",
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


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
