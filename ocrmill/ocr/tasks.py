"""What an engine is asked to read: references to pages, never their pixels."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, get_args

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

    def __post_init__(self) -> None:
        if self.verify not in (None, *get_args(Verify)):
            raise OcrmillError("bad_field", "verify: give off, ink or full.")
        if self.lang is not None:
            object.__setattr__(self, "lang", canonical_lang(self.lang))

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


@dataclass(frozen=True)
class Source:
    """A file on disk, with the high-resolution twin if it is half of a pair."""

    path: Path
    highres_path: Path | None = None
    password: str | None = field(default=None, repr=False)
    stamp: str | None = None  # Only a file that someone else may change has one.

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.highres_path) if path]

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


def select_pages(text: str | None, page_count: int) -> list[int]:
    """Lists the page numbers asked for, in order. Those past the end are left out, unless all are."""
    numbers: list[int] = []
    for first, last in _merged_ranges(text or "1-"):
        if first > page_count:
            break
        numbers += range(first, min(last, page_count) + 1)
    if text and not numbers:
        raise OcrmillError(
            "bad_field", f"pages: the file has {page_count} page(s), and {text[:40]!r} names none of them."
        )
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
