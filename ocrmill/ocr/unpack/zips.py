"""The members of a zip."""

import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from ocrmill.ocr import OcrmillError, Part, is_out_of_space
from ocrmill.ocr.decode.sniff import LITTER, file_type, is_litter
from ocrmill.ocr.unpack.extraction import Extraction

_IS_ENCRYPTED, _NAME_IS_UTF8 = 0x1, 0x800
_AES = 99
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, lzma.LZMAError, zlib.error)


@contextmanager
def opened_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except _DAMAGE as error:
        if isinstance(error, OSError) and is_out_of_space(error):
            raise
        raise OcrmillError("unreadable", "The file is damaged or cut short. Save or copy it again.") from error


def check_limits(paths: Iterable[Path], found: Extraction) -> None:
    """Raises if the zips among these files state more than there is room for. No member yields more than it states."""
    size = 0
    for path in paths:
        if file_type(path) == "ZIP":
            with suppress(*_DAMAGE), ZipFile(path) as archive:
                size += sum(member.file_size for member in archive.infolist())
            found.check_room(0, size)


def unpack_zip(archive: ZipFile, password: str | None, found: Extraction) -> None:
    members = [member for member in archive.infolist() if not _name_of(member).endswith("/")]
    found.count(len(members), sum(member.file_size for member in members))
    for member in members:
        name = _name_of(member)
        if any(map(is_litter, name.split("/"))):
            found.items.append(Part(found.unique(name), 0, why_skipped=LITTER))
            continue
        try:
            with archive.open(member, pwd=password.encode() if password else None) as content:
                found.add_stream(name, content)
        except (*_DAMAGE, RuntimeError) as error:
            if isinstance(error, OSError) and is_out_of_space(error):
                raise
            found.add_failure(name, _failure(member, error, bool(password)))


def _name_of(member: ZipInfo) -> str:
    """macOS and Linux write names in UTF-8 without saying so, and some programs on Windows write backslashes."""
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _failure(member: ZipInfo, error: Exception, has_password: bool) -> OcrmillError:
    if member.compress_type == _AES or isinstance(error, NotImplementedError):
        way = "encrypted with AES" if member.compress_type == _AES else "compressed in a rare way"
        return OcrmillError("not_supported", f"It is {way}. Unpack the zip with 7-Zip, and send its files.")
    if member.flag_bits & _IS_ENCRYPTED:  # One wrong password in 256 shows only as damage.
        return password_required("It", has_password)
    return OcrmillError("unreadable", "It is damaged within the zip. Pack or copy the zip again.")


def password_required(what: str, one_was_given: bool) -> OcrmillError:
    cause = ", and the one given is wrong" if one_was_given else ""
    return OcrmillError(
        "password_required", f"{what} needs a password to open{cause}. Give it as --password or the `password` field."
    )


def holds_text(path: Path, folder: str, pattern: bytes) -> bool:
    """Tells whether a short pattern stands in one of the XML files under a folder of an Office file."""
    with opened_zip(path) as archive:
        for name in (name for name in archive.namelist() if name.startswith(folder) and name.endswith(".xml")):
            with archive.open(name) as file:
                tail = b""
                while chunk := file.read(2**20):
                    if re.search(pattern, tail + chunk):
                        return True
                    tail = chunk[-100:]
    return False
