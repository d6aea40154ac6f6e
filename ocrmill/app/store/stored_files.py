"""Files uploaded ahead of their OCR, as the Mistral API has it, and signed links to them."""

import hmac
import secrets
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ocrmill.app.store.data_folder import DataFolder
from ocrmill.ocr import OcrmillError, writing_to_disk


@dataclass(frozen=True)
class StoredFile:
    id: str
    tenant: str
    created: float
    bytes: int
    name: str
    purpose: str


class StoredFiles:
    """Keeps uploaded files. Every method may wait on the disk."""

    def __init__(self, data: DataFolder) -> None:
        self._data, self._store = data, data.store
        if not (secret := self._store.fact("signing_secret")):
            secret = secrets.token_hex(32)
            self._store.set_fact("signing_secret", secret)
        self._secret = secret

    def link(self, file: StoredFile, target: Path) -> None:
        """Gives the content a name of the caller's own, under which it stays if the file is deleted meanwhile."""
        with writing_to_disk():
            try:
                target.hardlink_to(self._path_of(file))
            except FileNotFoundError:
                raise _not_found() from None

    def open(self, file: StoredFile) -> BinaryIO:
        try:
            return self._path_of(file).open("rb")
        except FileNotFoundError:
            raise _not_found() from None

    def add(self, spooled: Path, tenant: str, name: str, purpose: str) -> StoredFile:
        file = StoredFile(str(uuid.uuid4()), tenant, time.time(), spooled.stat().st_size, name, purpose)

        def add_row(_: int) -> None:
            self._store.sql_durably("INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?)", *vars(file).values())

        with writing_to_disk():
            self._data.keep(spooled.rename(spooled.with_name("content")).parent, "uploads", file.id, add_row)
        return file

    def find(self, id: str, tenant: str | None) -> StoredFile:
        """Finds a tenant's file. A `tenant` of None is for a caller whose signature has been checked."""
        for row in self._store.sql("SELECT * FROM uploads WHERE id = ? AND tenant = ifnull(?, tenant)", id, tenant):
            return StoredFile(*row)
        raise _not_found()

    def of_tenant(self, tenant: str) -> list[StoredFile]:
        return [
            StoredFile(*row)
            for row in self._store.sql("SELECT * FROM uploads WHERE tenant = ? ORDER BY created DESC", tenant)
        ]

    def delete(self, id: str) -> None:
        self._data.discard("uploads", id)

    def expire(self, before: float) -> None:
        for (id,) in self._store.sql("SELECT id FROM uploads WHERE created < ?", before):
            self.delete(id)

    def sign(self, id: str, expires: int) -> str:
        return hmac.new(self._secret.encode(), f"{id} {expires}".encode(errors="replace"), "sha256").hexdigest()

    def check_signature(self, id: str, expires: int, signature: str) -> None:
        is_genuine = hmac.compare_digest(self.sign(id, expires).encode(), signature.encode(errors="replace"))
        if expires < time.time() or not is_genuine:
            raise OcrmillError("unauthorized", "The signed URL is wrong or has expired. Ask for a new one.")

    def _path_of(self, file: StoredFile) -> Path:
        return self._data.path / "uploads" / file.id / "content"


def _not_found() -> OcrmillError:
    return OcrmillError(
        "not_found", "There is no such file. It may have been deleted, or have expired: upload it again."
    )
