"""What a caller asks for, whichever way it came in."""

import uuid
from dataclasses import dataclass, field

from ocrmill.ocr.tasks import Options


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Order:
    """A field that is None takes the service's setting."""

    options: Options = Options()
    text_layer: str | None = None
    max_latency_ms: float | None = None
    bulk: bool = False
    tenant: str = ""
    request_id: str = field(default_factory=new_id)
