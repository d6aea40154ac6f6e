"""Opens one file, by what its bytes say that it is."""

from pathlib import Path
from zipfile import ZipFile

import olefile

from ocrmill.ocr import OcrmillError, Part, Source, writing_to_disk
from ocrmill.ocr.decode.files import inspect_file
from ocrmill.ocr.decode.sniff import file_type, unsupported
from ocrmill.ocr.unpack import libreoffice, spreadsheets, zips
from ocrmill.ocr.unpack.eml import unpack_eml
from ocrmill.ocr.unpack.extraction import Extraction, Member
from ocrmill.ocr.unpack.msg import unpack_msg

# These name LibreOffice's program for each kind of file, by what only that kind holds.
_BY_FOLDER = {"word/": "writer", "ppt/": "impress", "xl/": "calc"}
_BY_STREAM = {"WordDocument": "writer", "PowerPoint Document": "impress", "Workbook": "calc", "Book": "calc"}
_BY_MEDIA_TYPE = {"text": "writer", "presentation": "impress", "graphics": "draw", "spreadsheet": "calc"}
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
# These are zips too, but the pictures in them are not their pages.
_OTHER_PACKAGES = {
    "META-INF/container.xml": "an EPUB book",
    "[Content_Types].xml": "an XPS, Visio or similar document",
    "Index/Document.iwa": "a Pages, Numbers or Keynote document",
    "META-INF/MANIFEST.MF": "a program",
}


def open_file(source: Source, found: Extraction) -> None:
    with writing_to_disk():
        if inspected := inspect_file(source, found.limits):
            found.items.append(Part(None, inspected.page_count))
        else:
            _unpack(source, found)
        zips.check_limits((found.folder / item.file for item in found.items if isinstance(item, Member)), found)


def _unpack(source: Source, found: Extraction) -> None:
    match file_type(source.path):
        case "ZIP":
            with zips.opened_zip(source.path) as archive:
                if not (program := _program_for_zip(archive)):
                    return zips.unpack_zip(archive, source.password, found)
            _open_office_file(source, program, found)
        case "OLE":
            names = _streams_of(source.path)
            if "__properties_version1.0" in names:
                return unpack_msg(source.path, found)
            if not (program := next((_BY_STREAM[name] for name in _BY_STREAM if name in names), None)):
                if "EncryptedPackage" not in names:
                    raise unsupported("The file is of an old Office type other than Word, PowerPoint and Excel")
                if not (source.password or libreoffice.find_program()):  # It knows Excel's standard password.
                    raise zips.password_required("The file", one_was_given=False)
            _open_office_file(source, program, found)
        case "MAIL":
            unpack_eml(source.path, found)
        case "PDF":
            from ocrmill.ocr.unpack.portfolios import unpack_portfolio  # It brings in pikepdf.

            unpack_portfolio(source, found)
        case kind:
            _open_office_file(source, "writer" if kind == "RTF" else None, found)


def _program_for_zip(archive: ZipFile) -> str | None:
    """Gives None for a zip that is no Office file."""
    names = set(archive.namelist())
    if "[Content_Types].xml" in names:
        for folder, program in _BY_FOLDER.items():
            if any(name.startswith(folder) for name in names):
                return program
    if "mimetype" in names and "content.xml" in names:
        with archive.open("mimetype") as file:
            media_type = file.read(100).decode(errors="replace").strip()
        if kind := _BY_MEDIA_TYPE.get(media_type.removeprefix(_OPEN_DOCUMENT).partition("-")[0]):
            return kind
    for name, what in _OTHER_PACKAGES.items():
        if name in names and not any(each.lower().endswith(".pdf") for each in names):  # Signed bundles look alike.
            raise unsupported(f"The file is {what}")
    return None


def _streams_of(path: Path) -> set[str]:
    try:
        with olefile.OleFileIO(path) as storage:
            return {names[0] for names in storage.listdir()}
    except Exception as error:  # It raises anything at all on damaged input.
        raise OcrmillError("unreadable", "The file is damaged or cut short. Save or copy it again.") from error


def _open_office_file(source: Source, program: str | None, found: Extraction) -> None:
    """`program` is None where only LibreOffice can tell, as for a file that is encrypted."""
    if program == "calc" and spreadsheets.open_spreadsheet(source, found):
        return
    converted = found.new_path()
    warnings = libreoffice.convert(source, program, converted)
    if file_type(converted) != "PDF":
        spreadsheets.add_sheets(converted, found)
    elif inspected := inspect_file(Source(converted), found.limits):
        found.items.append(Part(None, inspected.page_count, converted.name, warnings=tuple(warnings)))
