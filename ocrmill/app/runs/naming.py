"""Gives each input the name of its outputs, and never one that another document's outputs have."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ocrmill.app.runs.births import is_same_origin
from ocrmill.app.runs.input_file import STANDARD_INPUT, InputFile, is_url
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.store import Output
from ocrmill.app.store.keys import sha256
from ocrmill.ocr import stamp_of
from ocrmill.ocr.formats.names import shortened

_MAX_NAME_BYTES = 250  # This leaves room for most extensions. Stored names depend on it.
_SUFFIX = re.compile("~[0-9a-f]{8}")


class Naming:
    """Knows a document by its path, and by which folder is at that path. Only its content shows that it moved."""

    def __init__(self, out: OutFolder) -> None:
        self._out, self._table = out, out.store.outputs
        self._being_read: set[str] = set()

    def find(self, file: InputFile) -> Output:
        """Finds an input's output. A name that another input has gets a suffix from this one's place."""
        for output in self._namesakes(file):
            if _is_of(output, file):
                return _given_to(output, file)
        for name in self._names_for(file):
            other = self._table.find(name)
            if other and (_is_an_alias(other, file) or (not other.formats and self._has_left(other, file))):
                return _given_to(other, file)
            if not (other or self._is_a_version(name) or self._is_a_part(name)):
                break
        return Output(name, file.path, origin=file.origin)

    def after_a_move(self, file: InputFile, digest: str) -> Output:
        """Finds an input's output. A new input takes over that of a namesake which is gone, and had this content."""
        output = self.find(file)
        for earlier in () if output.formats or output.version > 1 else self._namesakes(file):
            if earlier.digest == digest and self._has_left(earlier, file):
                self._table.delete(output.name)
                self._table.save(moved := _given_to(earlier, file))
                return moved
        return output

    @contextmanager
    def reading(self, file: InputFile) -> Iterator[None]:
        """Keeps an input's name for it meanwhile, though the input itself may be deleted once it is copied."""
        self._being_read.add(file.path)
        try:
            yield
        finally:
            self._being_read.discard(file.path)

    def _namesakes(self, file: InputFile) -> Iterator[Output]:
        """Yields the outputs of the inputs that have had this one's name, wherever they were."""
        yield from filter(None, map(self._table.find, self._names_for(file)))
        name = self._out.storable(file.name)
        yield from (each for each in self._table.starting_with(f"{name}~") if _SUFFIX.fullmatch(each.name, len(name)))

    def _names_for(self, file: InputFile) -> Iterator[str]:
        name = self._out.storable(file.name)
        yield shortened(name, _MAX_NAME_BYTES)
        for place in (file.path, f"{file.origin} {file.path}"):
            yield shortened(f"{name}~{sha256(place)[:8]}", _MAX_NAME_BYTES)

    def _has_left(self, output: Output, file: InputFile) -> bool:
        """Tells whether the input of another's output is no longer where it was."""
        if output.input == file.path:  # Another folder is there now.
            return True
        return not (is_url(output.input) or output.input in self._being_read or os.path.exists(output.input))

    def _is_a_version(self, name: str) -> bool:
        """Tells whether another input's later version, such as `scan.pdf~2`, has this name."""
        match = re.fullmatch(r"(.+)~([0-9]{1,9})", name)
        if not match:
            return False
        first = self._table.find(match[1])
        return first is not None and 1 < int(match[2]) <= first.version

    def _is_a_part(self, name: str) -> bool:
        """Tells whether a part of another input is written under this name."""
        folders = (name[: slash.start()] for slash in re.finditer("/", name))
        return any(
            name in json.loads(other.part_stems or "{}") for other in filter(None, map(self._table.find, folders))
        )


def _is_of(output: Output, file: InputFile) -> bool:
    if file.is_standard_input:  # Its copy has another path in each run.
        return os.path.basename(output.input) == STANDARD_INPUT and (
            output.input == file.path or not os.path.exists(output.input)
        )
    if output.input != file.path:
        return False
    if output.origin is None or file.origin is None or is_same_origin(output.origin, file.origin):
        return True
    return output.stamp is not None and output.stamp == (file.stamp or stamp_of([file.path]))  # It was only remounted.


def _is_an_alias(output: Output, file: InputFile) -> bool:
    with suppress(OSError):
        return output.input != file.path and os.path.samefile(output.input, file.path)
    return False


def _given_to(output: Output, file: InputFile) -> Output:
    origin = file.origin or (output.origin if output.input == file.path else None)
    return replace(output, input=file.path, origin=origin)
