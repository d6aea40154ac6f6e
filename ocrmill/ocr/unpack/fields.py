"""Copies an Office file with its fields as they were saved.

LibreOffice would work them out again: a letter's date would become today, and a sum in another country's notation 0.
Only what depends on the pages is left to it.
"""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.unpack.zips import opened_zip

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEFT_TO_LIBREOFFICE = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES|HYPERLINK|TOC|FORM[A-Z]+|SYMBOL|EQ)", re.I)
_RTF_FIELD = re.compile(rb"(\\fldinst(?:[{}\s]|\\[a-z]+-?\d*+)*+)(?=(?i:=|IF|REF|[A-Z]*DATE|TIME|FILENAME))")
_ODF_FIELD = re.compile(rb"(</?text:)(?:date|time|file-name|table-formula)(?=[\s/>])")


def copy_as_saved(original: Path, copy: Path) -> None:
    match file_type(original):
        case "RTF":
            # LibreOffice would open a linked picture's file past the macro's guard. An unknown field keeps its text.
            content = re.sub(rb"(?i)INCLUDEPICTURE", b"LEFTOUTPICTURE", original.read_bytes())
            copy.write_bytes(_RTF_FIELD.sub(rb"\1 SAVED", content))
        case "ZIP":
            _copy_package(original, copy)
        case _:
            shutil.copyfile(original, copy)


def _copy_package(original: Path, copy: Path) -> None:
    with opened_zip(original) as archive:
        changed = {}
        for name in archive.namelist():
            if (change := _change_for(name)) and (new := change(old := archive.read(name))) != old:
                changed[name] = new
        if not changed:
            shutil.copyfile(original, copy)
            return
        with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as out:
            for name in dict.fromkeys(archive.namelist()):
                out.writestr(name, changed.get(name) or archive.read(name))


def _change_for(name: str) -> Callable[[bytes], bytes] | None:
    if re.fullmatch(r"word/(document|header|footer|footnotes|endnotes)\d*\.xml", name):
        return _unlinked
    if re.fullmatch(r"ppt/slides/[^/]+\.xml", name):
        return lambda xml: re.sub(rb'(<a:fld [^>]*type=")datetime', rb"\1saved", xml)
    if name in ("content.xml", "styles.xml"):
        return lambda xml: _ODF_FIELD.sub(rb"\1span", xml)
    return None


@dataclass
class _Field:
    """Holds what makes a field of a text: its marks, and all that stands in its instruction."""

    marks: list[Any] = field(default_factory=list)
    instruction: str = ""
    is_past_instruction: bool = False
    has_result: bool = False


def _unlinked(xml: bytes) -> bytes:
    """Leaves only the saved text of Word's fields. A program may write one without any, to be worked out."""
    if not re.search(rb"fld(Char|Simple)", xml):
        return xml
    try:
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        return xml  # LibreOffice will tell whether it can be opened.
    for simple in root.findall(f".//{_WORD}fldSimple"):
        if simple.findtext(f".//{_WORD}t") and not _LEFT_TO_LIBREOFFICE.match(simple.get(f"{_WORD}instr", "")):
            simple.tag = "unlinked"
    etree.strip_tags(root, "unlinked")
    open_fields: list[_Field] = []
    for element in list(root.iter(f"{_WORD}fldChar", f"{_WORD}instrText", f"{_WORD}t")):
        kind = element.get(f"{_WORD}fldCharType")
        if kind == "begin":
            open_fields.append(_Field())
        for each in open_fields:
            if not each.is_past_instruction or (kind and each is open_fields[-1]):
                each.marks.append(element)
            each.has_result |= each.is_past_instruction and element.tag == f"{_WORD}t"
        if open_fields and element.tag == f"{_WORD}instrText":
            open_fields[-1].instruction += element.text or ""
        elif open_fields and kind == "separate":
            open_fields[-1].is_past_instruction = True
        elif open_fields and kind == "end":
            ended = open_fields.pop()
            is_part_of_an_instruction = any(not each.is_past_instruction for each in open_fields)
            if ended.has_result and not (is_part_of_an_instruction or _LEFT_TO_LIBREOFFICE.match(ended.instruction)):
                for mark in ended.marks:
                    mark.tag = "unlinked"
    etree.strip_elements(root, "unlinked")
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True))
