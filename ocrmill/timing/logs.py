"""Logs on standard error, as text or as JSON lines, with the request and trace ids."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

from ocrmill.timing.spans import current_request_id, current_team, current_trace_id

# Controls that a terminal would act on, marks that reorder text, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, one_line: bool = True) -> str:
    text = _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return text.replace("\n", "\\n").replace("\f", "\\f") if one_line else text


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        ids = {"request_id": current_request_id.get(), "trace_id": current_trace_id(), "team": current_team.get()}
        ids = {name: value for name, value in ids.items() if value}
        traceback = self.formatException(record.exc_info) if record.exc_info else ""
        if self._as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            entry = {"time": time, "level": record.levelname.lower(), "message": record.getMessage(), **ids}
            return json.dumps(entry | ({"exception": traceback} if traceback else {}))
        words = [self.formatTime(record, "%H:%M:%S"), f"{record.levelname:<7}", printable(record.getMessage())]
        line = " ".join([*words, *(f"{name}={value}" for name, value in ids.items())])
        return f"{line}\n{printable(traceback, one_line=False)}" if traceback else line


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            # The stream is looked up each time, for a progress bar swaps it.
            sys.stderr.write(self.format(record) + "\n")
        except Exception:
            self.handleError(record)


def set_up_logging(level: str, as_json: bool) -> None:
    handler = _StandardError()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("ocrmill").setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # The caller is told instead.
