"""Errors that users meet. Each has a stable code, and a message with the cause and the remedy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

HTTP_STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden_origin": 403,
    "forbidden_key": 403,
    "not_found": 404,
    "wrong_server": 404,
    "method_not_allowed": 405,
    "upload_timeout": 408,
    "idle_timeout": 408,
    "job_not_done": 409,
    "idempotency_conflict": 409,
    "file_changed": 409,
    "text_changed": 409,
    "file_too_large": 413,
    "too_many_pixels": 413,
    "too_many_pages": 413,
    "too_many_members": 413,
    "too_deep": 413,
    "unsupported_type": 415,
    "bad_field": 422,
    "empty_file": 422,
    "unreadable": 422,
    "password_required": 422,
    "pair_mismatch": 422,
    "boxes_required": 422,
    "not_supported": 422,
    "not_installed": 422,
    "worker_crashed": 422,
    "queue_full": 429,
    "too_many_documents": 429,
    "too_many_uploads": 429,
    "latency_unreachable": 429,
    "internal_error": 500,
    "bad_settings": 500,
    "bad_store": 500,
    "unwritable": 500,
    "engine_error": 502,
    "bad_model_output": 502,
    "context_too_short": 502,
    "output_truncated": 502,
    "engine_unavailable": 503,
    "shutting_down": 503,
    "store_unavailable": 503,
    "page_timeout": 504,
    "deadline_exceeded": 504,
    "disk_full": 507,
}
_RETRY_AFTER_SECONDS = 5


class OcrmillError(Exception):
    """A refusal or a failure. `code` is one of the words in `HTTP_STATUS`."""

    def __init__(self, code: str, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(code, message, retry_after_seconds)  # It needs all three to be pickled.
        self.code, self.message, self.retry_after_seconds = code, message, retry_after_seconds

    def __str__(self) -> str:
        return self.message

    @property
    def http_status(self) -> int:
        return HTTP_STATUS.get(self.code, 500)


class EngineUnavailable(OcrmillError):
    """The engine is in trouble and the page is not to blame, so it can be tried again later."""

    @classmethod
    def because(cls, reason: str) -> "EngineUnavailable":
        return cls("engine_unavailable", reason, _RETRY_AFTER_SECONDS)


class EngineBusy(EngineUnavailable):
    """The engine turned the page away unseen."""


class OcrmillWarning(UserWarning):
    """A file was written, but lacks something of its original."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


def is_out_of_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def disk_full(error: Exception) -> OcrmillError:
    return OcrmillError("disk_full", f"Cannot write to the disk ({error}). Free some space and try again.")


def cannot_write(error: OSError) -> OcrmillError:
    if is_out_of_space(error):
        return disk_full(error)
    return OcrmillError(
        "unwritable", f"A file cannot be written ({error.strerror}). Check what is in its place, and the permissions."
    )


def shutting_down() -> EngineUnavailable:
    return EngineUnavailable("shutting_down", "ocrmill is shutting down. Try again shortly.", _RETRY_AFTER_SECONDS)


@contextmanager
def writing_to_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(error) from error


def cannot_open(error: OSError) -> OcrmillError:
    return OcrmillError("unreadable", f"The file cannot be opened: {error.strerror}. Check its path and permissions.")


def too_large(file_bytes: int) -> OcrmillError:
    return OcrmillError(
        "file_too_large", f"The file is over {file_bytes / 2**20:g} MB. Split it, or raise --max-file-mb."
    )
