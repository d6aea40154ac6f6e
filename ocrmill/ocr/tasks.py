"""What an engine is asked to read: references to pages, never their pixels."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, get_args

from ocrmill.ocr.contents import Contents
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.languages import canonical_lang

Verify = Literal["off", "ink", "full"]

_PAGE_RANGE = re.compile(r"\s*(?P<first>[0-9]{1,9})\s*(?:(?P<dash>[-\u2013])\s*(?P<last>[0-9]{1,9})?\s*)?")


@dataclass(frozen=True)
class BatchKey:
    """Holds the options that the pages of a batch share."""

    skip_text_detection: bool = False
    recognize_math: bool | None = None
    with_bboxes: bool = True


@dataclass(frozen=True)
class Options(BatchKey):
    """Says how to read a page. None leaves the choice to the service."""

    verify: Verify | None = None
    lang: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if self.verify not in (None, *get_args(Verify)):
            raise OcrmillError("bad_field", "verify: give off, ink or full.")
        if self.lang is not None:
            object.__setattr__(self, "lang", canonical_lang(self.lang))
        if self.separator is not None:
            object.__setattr__(self, "separator", self.separator.strip() or None)

    @property
    def batch_key(self) -> BatchKey:
        return BatchKey(self.skip_text_detection, self.recognize_math, self.with_bboxes)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Picks the options out of a form's fields or a caller's keywords."""
        return cls(**{name: values[name] for name in vars(cls()) if name in values})


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 1024 * 2**20
    pixels: int = 120_000_000
    pages: int = 10_000
    # These hold for a container with all that is nested in it.
    depth: int = 8
    members: int = 10_000
    unpacked_bytes: int = 4096 * 2**20


@dataclass(frozen=True)
class Source:
    """A file on disk, with the high-resolution twin if it is half of a pair."""

    path: Path
    highres_path: Path | None = None
    password: str | None = field(default=None, repr=False)
    stamp: str | None = None  # Only a file that someone else may change has one.
    contents: Contents | None = None  # Inspection fills in these two, for a file that has to be unpacked or split.
    unpacked: Path | None = None
    is_typeset: bool = False
    pages_before: int = 0  # Its first page lies after so many of the file's.

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.highres_path) if path]

    def locate(self, number: int) -> tuple[Self, int]:
        """Gives the image, PDF or typeset text that holds a page, and its number there. Raises for a failed member."""
        number += self.pages_before
        if self.contents is None:
            return replace(self, pages_before=0), number
        part, offset = self.contents.find(number)
        if part.error:
            raise OcrmillError(*part.error)
        own = replace(self, contents=None, unpacked=None, pages_before=0)
        if part.file and self.unpacked:
            own = replace(own, path=self.unpacked / part.file, stamp=None, is_typeset=part.is_typeset)
        return own, part.pages_before + number - offset

    def stamped(self) -> Self:
        return replace(self, stamp=stamp_of(self.paths))

    def check_unchanged(self) -> None:
        """Raises if the file has changed since it was stamped. If not, all that was read since is of one content."""
        if self.stamp and stamp_of(self.paths) != self.stamp:
            raise OcrmillError(
                "file_changed", "The file changed while it was read. Read it again when nothing is writing to it."
            )


def stamp_of(paths: Iterable[str | Path]) -> str | None:
    """Gives a text that changes whenever the files do, or None if one is missing. Runs store it."""
    try:
        return " ".join(f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for s in map(os.stat, paths))
    except OSError:
        return None


@dataclass(frozen=True)
class InspectedFile:
    """What is known of a file before it is decoded. `pixels` is None for a PDF."""

    page_count: int
    pixels: int | None


@dataclass(frozen=True, eq=False)  # Tasks are compared by identity, which is how outcomes find their pages.
class PageTask:
    source: Source
    number: int
    options: Options = Options()
    use_text_layer: bool = True
    bulk: bool = False
    limits: Limits = Limits()
    trace_folder: Path | None = None  # Workers write the page's trace here, for `ocrmill explain`.

    def located(self) -> Self:
        """Names the page by the file that really holds it. Each member's traces get a folder of their own."""
        source, number = self.source.locate(self.number)
        is_member = source.path != self.source.path
        folder = self.trace_folder / source.path.name if self.trace_folder and is_member else self.trace_folder
        return replace(self, source=source, number=number, trace_folder=folder)


def check_page_count(count: int, limits: Limits) -> None:
    if count > limits.pages:
        raise OcrmillError(
            "too_many_pages", f"The file has more than {limits.pages} pages. Split it, or raise --max-pages."
        )


def parse_page_ranges(text: str) -> list[tuple[int, int | None]]:
    """Parses `1,3-5,8-` into (first, last) pairs, where an open end is None."""
    return [_page_range(part) for part in text.strip(" ,").split(",")]


def _page_range(part: str) -> tuple[int, int | None]:
    if match := _PAGE_RANGE.fullmatch(part):
        first = int(match["first"])
        last = int(match["last"]) if match["last"] else None
        if first >= 1 and (last is None or last >= first):
            return first, last if match["dash"] else first
    raise OcrmillError("bad_field", f"pages: {part[:40]!r} is not a page or a range. Count from 1, as in 1,3-5.")


def select_pages(text: str | None, page_count: int, contents: Contents | None = None) -> list[int]:
    """Lists the page numbers asked for, in order, without separator sheets and those past the end. Raises for none."""
    numbers: list[int] = []
    for first, last in _merged_ranges(text or "1-"):
        if first > page_count:
            break
        numbers += range(first, min(last, page_count) + 1)
    if text and not numbers:
        raise OcrmillError(
            "bad_field", f"pages: the file has {page_count} page(s), and {text[:40]!r} names none of them."
        )
    numbers = [number for number in numbers if not (contents and contents.find(number)[0].is_separator)]
    if contents and not numbers:
        raise OcrmillError("bad_field", "separator: each page asked for is a separator sheet. Ask for other pages.")
    return numbers


@lru_cache(maxsize=16)  # All the files of a job or a run share one text.
def _merged_ranges(text: str) -> list[tuple[int, int]]:
    """Sorts the ranges and merges those that overlap, so that a page costs the same however often it is named."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted((first, last or sys.maxsize) for first, last in parse_page_ranges(text)):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged
