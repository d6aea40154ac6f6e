"""The store's outputs and facts, kept in a bucket as numbered segments. A later one overrides an earlier one."""

import asyncio
import gzip
import json
import os
import re
import zlib
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from ocrmill.app.s3.client import S3
from ocrmill.app.service import new_id
from ocrmill.app.store import Output, SqliteStore
from ocrmill.ocr import OcrmillError

_VERSION = 2

_FACTS = ("model", "pages_per_second", "watched")
_MERGED_AT = 256  # So a million files leave some thousand segments to fetch.
_FETCHED_AT_ONCE = 16


class Journal:
    def __init__(self, s3: S3, prefix: str, store: SqliteStore) -> None:
        self._s3, self._prefix, self._store = s3, prefix, store
        self._last_number = 0
        self._unsent: dict[str, Output] = {}
        self._unmerged: dict[str, Output] = {}
        self._segments: list[str] = []  # These hold the unmerged outputs.
        self._sent_facts: dict[str, str] = {}
        self._sending = asyncio.Lock()

    async def replay(self, names: list[str]) -> None:
        for start in range(0, len(names), _FETCHED_AT_ONCE):
            for segment in await asyncio.gather(*map(self._fetch, names[start : start + _FETCHED_AT_ONCE])):
                for output in segment["outputs"]:
                    output["name"] = as_key(output["name"])  # Version 1 has the names as on a disk.
                    self._store.outputs.save(Output(**output))
                for name, value in segment["facts"].items():
                    self._store.set_fact(name, value)
        self._last_number = int(names[-1].partition("-")[0]) if names else 0
        self._sent_facts = self._facts()

    async def add(self, output: Output) -> None:
        """Records the output, and returns once it is in the bucket. Those that come during an upload share the next."""
        self._unsent[output.name] = output
        async with self._sending:
            if self._unsent:
                await self._send()
            if len(self._segments) >= _MERGED_AT:
                await self._merge()

    async def finish(self) -> None:
        async with self._sending:
            if self._unsent or self._facts() != self._sent_facts:
                await self._send()
            await self._merge()

    async def _send(self) -> None:
        outputs, self._unsent = self._unsent, {}
        self._last_number += 1
        url = f"{self._prefix}{self._last_number:012}-{new_id()[:8]}.json.gz"  # Two runs at once never share a name.
        try:
            await self._write(url, outputs)
        except BaseException:
            self._unsent = outputs | self._unsent
            raise
        self._unmerged |= outputs
        self._segments.append(url)

    async def _merge(self) -> None:
        if len(self._segments) > 1:
            await self._write(self._segments[-1], self._unmerged)
            with suppress(OcrmillError):  # A key may lack the right to delete, and they do no harm.
                await self._s3.delete(self._segments[:-1])
        self._unmerged, self._segments = {}, []

    async def _write(self, url: str, outputs: dict[str, Output]) -> None:
        segment = {"version": _VERSION, "outputs": list(map(asdict, outputs.values())), "facts": self._facts()}
        await self._s3.write(url, gzip.compress(json.dumps(segment).encode()))
        self._sent_facts = self._facts()

    def _facts(self) -> dict[str, str]:
        return {name: value for name in _FACTS if (value := self._store.fact(name))}

    async def _fetch(self, name: str) -> dict[str, Any]:
        url = self._prefix + name
        try:
            segment: dict[str, Any] = json.loads(gzip.decompress(await self._s3.read(url)))
        except (OSError, EOFError, ValueError, zlib.error):
            raise OcrmillError("bad_store", f"{url} is damaged. Delete it, and its files are done again.") from None
        if segment["version"] > _VERSION:
            raise OcrmillError("bad_store", f"{url} was written by a newer ocrmill. Upgrade this one.")
        return segment


def as_key(name: str) -> str:
    """Escapes the bytes of a file's name that are not UTF-8, which a key must be."""
    return re.sub("[\udc80-\udcff]", lambda byte: quote(os.fsencode(byte[0])), name)
