"""Files uploaded ahead of their OCR, as the Mistral API has it, and signed links to them."""

import asyncio
import hmac
import secrets
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ocrmill.app.store.storage import Storage
from ocrmill.app.store.store import Store
from ocrmill.ocr import OcrmillError, writing_to_disk

_CONTENT = "content"


@dataclass(frozen=True)
class StoredFile:
    id: str
    tenant: str
    created: float
    bytes: int
    name: str
    purpose: str

    @property
    def folder(self) -> str:
        return f"uploads/{self.id}"

    def insert(self, store: Store) -> None:
        store.sql("INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?)", *astuple(self))


class StoredFiles:
    def __init__(self, storage: Storage) -> None:
        self._storage, self._store = storage, storage.store
        self._secret = self._store.first_fact("signing_secret", secrets.token_hex(32))

    async def link(self, file: StoredFile, target: Path) -> None:
        """Gives the content a name of the caller's own, under which it stays if the file is deleted meanwhile."""
        with writing_to_disk():
            async with self._content(file) as path:
                target.hardlink_to(path)

    async def open(self, file: StoredFile) -> BinaryIO:
        async with self._content(file) as path:
            return path.open("rb")

    async def add(self, spooled: Path, tenant: str, name: str, purpose: str) -> StoredFile:
        id = str(uuid.UUID(self._storage.new_id()))
        file = StoredFile(id, tenant, time.time(), spooled.stat().st_size, name, purpose)
        with writing_to_disk():
            spooled.rename(spooled.with_name(_CONTENT))
        await self._storage.keep(spooled.parent, file.folder, tenant, lambda _: file.insert(self._store))
        return file

    async def find(self, id: str, tenant: str | None) -> StoredFile:
        """Finds a tenant's file. A `tenant` of None is for a caller whose signature has been checked."""
        for file in await self._files("id = ?", id):
            if tenant in (None, file.tenant):
                return file
        self._storage.check_id(id, "file")
        raise _not_found()

    async def of_tenant(self, tenant: str) -> list[StoredFile]:
        return await self._files("tenant = ? ORDER BY created DESC", tenant)

    async def delete(self, file: StoredFile) -> None:
        def delete_row() -> None:
            self._store.sql("DELETE FROM uploads WHERE id = ?", file.id)

        await self._storage.discard(file.folder, delete_row)
        await self._storage.sweep_now(file.folder)

    async def expire(self, before: float) -> None:
        for file in await self._files("created < ?", before):
            await self.delete(file)

    def sign(self, id: str, expires: int) -> str:
        return _signature(self._secret, id, expires)

    async def check_signature(self, id: str, expires: int, signature: str) -> None:
        """A data folder that was moved here has brought a secret of its own, whose links stay good."""

        def is_by(secret: str) -> bool:
            return hmac.compare_digest(_signature(secret, id, expires).encode(), signature.encode(errors="replace"))

        moved = partial(self._store.sql, "SELECT value FROM facts WHERE name LIKE ?", "signing_secret %")
        is_genuine = is_by(self._secret) or any(is_by(secret) for (secret,) in await asyncio.to_thread(moved))
        if expires < time.time() or not is_genuine:
            self._storage.check_id(id, "file")
            raise OcrmillError("unauthorized", "The signed URL is wrong or has expired. Ask for a new one.")

    async def _files(self, condition: str, *values: object) -> list[StoredFile]:
        rows = await asyncio.to_thread(self._store.sql, f"SELECT * FROM uploads WHERE {condition}", *values)
        return [StoredFile(*row) for row in rows]

    @asynccontextmanager
    async def _content(self, file: StoredFile) -> AsyncIterator[Path]:
        async with self._storage.using(file.folder, [_CONTENT]):
            try:
                yield self._storage.root / file.folder / _CONTENT
            except FileNotFoundError:
                raise _not_found() from None


def _signature(secret: str, id: str, expires: int) -> str:
    return hmac.new(secret.encode(), f"{id} {expires}".encode(errors="replace"), "sha256").hexdigest()


def _not_found() -> OcrmillError:
    return OcrmillError(
        "not_found", "There is no such file. It may have been deleted, or have expired: upload it again."
    )
