"""Each sheet of a spreadsheet as a table of its cells' values, in their number formats."""

import datetime
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ocrmill.ocr import Block, Cell, OcrmillError, Source
from ocrmill.ocr.contents import Problem
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.decode.typeset import Grid
from ocrmill.ocr.unpack import libreoffice
from ocrmill.ocr.unpack.cell_styles import PLAIN, CellStyles, Style, struck_out
from ocrmill.ocr.unpack.extraction import Extraction
from ocrmill.ocr.unpack.number_formats import format_number, format_text
from ocrmill.ocr.unpack.zips import holds_text, opened_zip, password_required

_DIGITS = 15  # Spreadsheets show no more, and the rest is the noise of binary fractions.
_PICTURE_FOLDERS = ("xl/media/", "xl/charts/", "Pictures/")
_MAX_CONVERTED_BYTES = 20 * 2**20  # Unpacked. LibreOffice holds the whole of a workbook in memory.

_StyleRows = Iterator[tuple[int, dict[int, Style]]]


def open_spreadsheet(source: Source, found: Extraction) -> bool:
    """Adds the sheets, or gives False if LibreOffice must first open the file."""
    warnings = []
    if _was_never_calculated(source.path):
        if not libreoffice.lacking(("calc",)):
            return False
        advice = f"Save it in a spreadsheet program, or install LibreOffice. {libreoffice.how_to_install(['calc'])}"
        warnings.append(
            ("formulas_not_read", f"Its formulas were never calculated, so they show 0 or nothing. {advice}")
        )
    try:
        add_sheets(source.path, found, warnings)
    except OcrmillError as error:
        if error.code == "password_required" and (source.password or not libreoffice.lacking(("calc",))):
            return False
        raise
    return True


def add_sheets(path: Path, found: Extraction, warnings: Iterable[Problem] = ()) -> None:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book, ExitStack() as stack:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            hidden = [sheet.name for sheet in sheets if sheet.name not in shown]
            has_merges = "content.xml" not in _names_in(path)  # The library cannot tell those of OpenDocument.
            styled = _as_xlsx(path, found, stack)
            styles = CellStyles(stack.enter_context(opened_zip(styled))) if styled else None
            sections = (
                _section(
                    book.get_sheet_by_name(name, load_merged_cells=has_merges),
                    styles.rows(name, book.sheet_names.index(name)) if styles else iter(()),
                )
                for name in shown
            )
            warnings = [*warnings, *_left_out(styled or path, hidden), *_styles_left_out(styles)]
            found.add_text(None, sections if shown else [[]], warnings)
    except PasswordError:
        raise password_required("The spreadsheet", one_was_given=False) from None
    except CalamineError as error:
        cause = "The spreadsheet is damaged, or has a stray cell very far from the others"
        raise OcrmillError("unreadable", f"{cause}. Save it again without that.") from error


def _as_xlsx(path: Path, found: Extraction, stack: ExitStack) -> Path | None:
    """Gives the workbook as an .xlsx, if that can be had. A copy serves only for its styles, as it is recalculated."""
    if "xl/workbook.xml" in _names_in(path):
        return path
    size = path.stat().st_size
    if file_type(path) == "ZIP":
        with opened_zip(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > _MAX_CONVERTED_BYTES:
        return None
    copy = found.new_path()
    stack.callback(copy.unlink, missing_ok=True)
    try:
        libreoffice.convert(Source(path), "calc", copy)
    except OcrmillError:
        return None
    return copy


def _styles_left_out(styles: CellStyles | None) -> Iterator[Problem]:
    if not styles:
        lost = "Its number formats, strikes and comments are not read, so 15% shows as 0.15."
        other_way = ", or install LibreOffice" if libreoffice.lacking(("calc",)) else ""
        yield "formats_not_read", f"{lost} Save it as an .xlsx{other_way}."
    elif styles.strikes_by_rule:
        yield "formats_not_read", "Cells that a conditional format strikes out are not marked. For them, send a PDF."


def _was_never_calculated(path: Path) -> bool:
    """Libraries write formulas without their values, and ask whoever opens the file to calculate them.

    They ask that also where they were given the values, and those are kept.
    """
    return (
        file_type(path) == "ZIP"
        and holds_text(path, "xl/workbook", rb'fullCalcOnLoad="(1|true)"')
        and holds_text(path, "xl/worksheets/", rb"<f[ >]")
        and not holds_text(path, "xl/worksheets/", rb"</f><v>(0[^<]|[^0<])")
    )


def _left_out(path: Path, hidden: list[str]) -> Iterator[Problem]:
    if hidden:
        yield "hidden_sheets", f"Hidden sheets are left out: {', '.join(hidden)}."
    names = _names_in(path)
    if any(re.match(r"xl/(threaded)?comments", name, re.I) for name in names):
        yield "hidden_content", "Comments are left out."
    if any(name.startswith("xl/revisions/") for name in names):
        yield "hidden_content", "Tracked changes are read as if accepted, so earlier values are left out."
    has_pictures = any(name.startswith(_PICTURE_FOLDERS) and not name.endswith("/") for name in names)
    if has_pictures or (names and holds_text(path, "xl/drawings/", rb"<a:t>")):
        yield "pictures_not_read", "A spreadsheet's pictures, charts and text boxes are not read. For them, send a PDF."


def _names_in(path: Path) -> list[str]:
    if file_type(path) != "ZIP":
        return []
    with opened_zip(path) as archive:
        return archive.namelist()


def _section(sheet: CalamineSheet, styles: _StyleRows) -> list[Block | Grid]:
    return [Block(label="heading", text=sheet.name, level=1), Grid(_cells(sheet, styles))]


def _cells(sheet: CalamineSheet, styles: _StyleRows) -> Iterator[Cell]:
    """Yields the cells that hold something. Rows and columns that are wholly empty are left out."""
    if sheet.start is None:
        return
    used_rows, used_columns = set(), set()
    for row, column, _ in _values(sheet):
        used_rows.add(row)
        used_columns.add(column)
    rows, columns = ({place: index for index, place in enumerate(sorted(used))} for used in (used_rows, used_columns))
    ends = {}
    with suppress(CalamineError):
        ends = dict(sheet.merged_cell_ranges)
    styled_row, row_styles = -1, dict[int, Style]()
    for row, column, value in _values(sheet):
        while styled_row < row:
            styled_row, row_styles = next(styles, (row, {}))
        style = row_styles.get(column, PLAIN) if styled_row == row else PLAIN
        cell = Cell(text=_shown(value, style), row=rows[row], column=columns[column], value=_number(value))
        if end := ends.get((row, column)):
            cell.row_span = sum(place in rows for place in range(row, end[0] + 1))
            cell.column_span = sum(place in columns for place in range(column, end[1] + 1))
        yield cell


def _values(sheet: CalamineSheet) -> Iterator[tuple[int, int, object]]:
    """Yields each value with its row and column on the sheet. The library's rows begin at the first used column."""
    first_column = sheet.start[1] if sheet.start else 0
    rows: Iterable[Any] = sheet.iter_rows(preserve_errors=True)
    for row, values in enumerate(rows):
        for column, value in enumerate(values, start=first_column):
            if not isinstance(value, str) or value.strip():
                yield row, column, value


def _shown(value: object, style: Style) -> str:
    text = _text_of(value)
    if isinstance(value, str):
        text = format_text(style.marked_text or text, style.number_format)
    elif _number(value) is not None and style.number_format != "General":
        text = format_number(Decimal(text), style.number_format)
    text = " ".join(text.split())
    return struck_out(text) if style.is_struck and not style.marked_text else text


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value) else None


def _text_of(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{Decimal(f'{value:.{_DIGITS}g}'):f}" if 1e-15 < abs(value) < 1e21 else f"{value:.{_DIGITS}g}"
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return value.value
    return " ".join(str(value).split())
