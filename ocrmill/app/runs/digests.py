"""The digest by which a run knows an input's content. It is stored, so its form must not change."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ocrmill.app.store import Output
from ocrmill.ocr import Source, cannot_open

_HEX_DIGITS = 32
_BEFORE_TWIN = "+"  # A pair's digest has a part for each image.
_CHUNK_BYTES = 2**20


def digest_of(source: Source, output: Output, stamp: str | None) -> str:
    """Hashes the input, unless its stamp shows that the stored digest still holds."""
    if output.digest and output.stamp == stamp:
        return output.digest
    try:
        parts = [_hash_of_start(path, os.path.getsize(path)) for path in source.paths]
    except OSError as error:
        raise cannot_open(error) from error
    source.check_unchanged()
    return _BEFORE_TWIN.join(parts)


def has_only_grown(path: Path, earlier_stamp: str, earlier_digest: str) -> bool:
    """Tells whether the file begins with all that it held before, as it does if its writer only paused."""
    earlier_size = int(earlier_stamp.split()[0])
    if earlier_size > os.path.getsize(path):
        return False
    return _hash_of_start(path, earlier_size) == earlier_digest.partition(_BEFORE_TWIN)[0]


def is_known_to_differ(path: Path, output: Output) -> bool:
    """Tells whether the file can be opened, and is not what the outputs were made of. A new stamp proves nothing."""
    with suppress(OSError):
        if output.digest:
            return _hash_of_start(path, os.path.getsize(path)) != output.digest.partition(_BEFORE_TWIN)[0]
    return False


def starts_with(path: Path, start: Path) -> bool:
    with suppress(OSError):
        size = os.path.getsize(start)
        return _hash_of_start(path, size) == _hash_of_start(start, size)
    return False


def _hash_of_start(path: Path, size: int) -> str:
    digest, left = hashlib.sha256(), size
    with path.open("rb") as file:
        while chunk := file.read(min(left, _CHUNK_BYTES)):
            digest.update(chunk)
            left -= len(chunk)
    return digest.hexdigest()[:_HEX_DIGITS]
