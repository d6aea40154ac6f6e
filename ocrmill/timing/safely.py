"""Watching the work must never stop it."""

import contextlib
import logging
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

log = logging.getLogger(__name__)


def never_raises(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned | None]:
    @wraps(function)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned | None:
        try:
            return function(*args, **kwargs)
        except Exception:
            with contextlib.suppress(Exception):  # The log may be what is broken.
                log.exception("Recording timings failed; the work goes on")
            return None

    return guarded
