import errno
import gc
import io
import resource

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocrmill.ocr import Block, Cell, Line, Notice, Source, Word, table_text
from ocrmill.ocr.formats import xlsx
from ocrmill.ocr.formats.export import Export, write
from ocrmill.ocr.structure.corrections import Correction, apply_correction
from tests.support.formats import rows_of, workbook
from tests.support.results import exported, exported_with_warnings, page_of


def table_of(cells, **fields):
    return Block(text=table_text(cells), label="table", cells=cells, **fields)


def table(*rows, **fields):
    """Makes a table as a model gives it, with a header and no places."""
    cells = [Cell(text=text, row=r, column=c, header=not r) for r, row in enumerate(rows) for c, text in enumerate(row)]
    return table_of(cells, **fields)


def placed_table(*rows, doubted):
    """Makes a table as OCR gives it. `doubted` is the row and the column of a doubted word."""
    block = table(*rows)
    for cell in block.cells:
        cell.bbox = box = left, top, right, bottom = (
            90 * cell.column,
            30 * cell.row,
            90 * cell.column + 80,
            30 * cell.row + 20,
        )
        place = {
            "text": cell.text,
            "bbox": box,
            "polygon": [(left, top), (right, top), (right, bottom), (left, bottom)],
        }
        word = Word(confidence=0.84 if (cell.row, cell.column) == doubted else 0.85, **place)
        block.lines.append(Line(words=[word], **place))
    return block


def book_of(*contents):
    return workbook(exported("xlsx", *(page_of(*blocks, number=n) for n, blocks in enumerate(contents, 1))))


def column(*texts, around=""):
    """Gives the cells that a column of amounts becomes, after a paragraph."""
    sheet = book_of([Block(text=around), table(["Lot", "Amount"], *(["Rye", text] for text in texts))]).active
    return [row[1] for row in sheet.iter_rows(min_row=2)]


def values(*texts, **options):
    return [cell.value for cell in column(*texts, **options)]


def coloured(page):
    rows = workbook(exported("xlsx", page)).active.iter_rows()
    return [cell.coordinate for row in rows for cell in row if cell.fill.fgColor.rgb[2:] == xlsx.DOUBT_COLOUR[1:]]


def test_each_table_has_a_sheet_that_names_its_pages_and_has_its_header_once():
    header = ["Lot", "Tons"]
    book = book_of(
        [table(["Mill", "Town"], ["Old", "Leeds"]), Block(text="Then the lots."), table(header, ["Rye", "1"])],
        [table(header, ["Oats", "2"])],
        [table(["Spelt", "3"], ["Hops", "4"])],
    )
    assert book.sheetnames == ["Table 1 (page 1)", "Table 2 (pages 1-3)"]
    assert rows_of(book.worksheets[1]) == [header, ["Rye", 1], ["Oats", 2], ["Spelt", 3], ["Hops", 4]]
    assert [cell.font.b for cell in book.worksheets[1]["A"]] == [True, False, False, False, False]
    assert book.active.freeze_panes == "A2"


def test_spans_are_merged_on_every_page_and_hide_no_cell():
    def part(name):
        return table_of(
            [
                Cell(text="Harvest", row=0, column=0, column_span=2, header=True),
                Cell(text=name, row=1, column=0, row_span=2),
                Cell(text="1", row=1, column=1, row_span=9),
                Cell(text="2", row=2, column=1),
            ]
        )

    sheet = book_of([part("Rye")], [part("Oats")]).active
    assert sorted(map(str, sheet.merged_cells.ranges)) == ["A1:B1", "A2:A3", "A4:A5"]
    assert rows_of(sheet) == [["Harvest", None], ["Rye", 1], [None, 2], ["Oats", 1], [None, 2]]


@pytest.mark.parametrize(
    "text, value, shown_as",
    [
        ("0", 0, "0"),
        ("12.50", 12.5, "0.00"),
        ("12,5", 12.5, "0.0"),
        ("0,125", 0.125, "0.000"),
        (".5", 0.5, "0.0"),
        ("1234.567", 1234.567, "0.000"),
        ("1,234.50", 1234.5, "#,##0.00"),
        ("1.234,50", 1234.5, "#,##0.00"),
        ("1.234.567", 1234567, "#,##0"),
        ("1.234.567.890", 1234567890, "#,##0"),
        ("1\u202f234,5", 1234.5, "#,##0.0"),
        ("1'234.50", 1234.5, "#,##0.00"),
        ("12,34,567", 1234567, "#,##0"),
        ("-7", -7, "0"),
        ("−7.0", -7, "0.0"),
        ("(1,234.50)", -1234.5, "#,##0.00;(#,##0.00)"),
        ("$ (0.25)", -0.25, '"$ "0.00;("$ "0.00)'),
        ("-€5", -5, '"€"0'),
        ("12,50 €", 12.5, '0.00" €"'),
        ("5.8%", 0.058, "0.0%"),
    ],
)
def test_a_plain_number_is_a_number_with_its_decimals(text, value, shown_as):
    cell, _ = column(text, "1")
    assert (cell.value, cell.data_type, cell.number_format) == (value, "n", shown_as)


@pytest.mark.parametrize(
    "text",
    [
        *("007", "-007", "01.5", "4006381333931", "4111 1111 1111 1111", "0.1234567890123456", "1,234", "1.234"),
        *("1.2.3", "12,34.5", "1,234,56", "1e5", "3.", "12 34", "31.12.2024", "2021–22", "--5", "(-5)", "١٢", "~~5~~"),
        *("=1+1", "+49", "-A1", "@SUM(A1)", "{=A1}", "#N/A", "TRUE", "http://example.org", "<r><t>a</t></r>"),
        *("192.168.100.200", "100\n200", "$1,234"),
    ],
)
def test_codes_formulas_and_ambiguous_numbers_stay_text(text):
    cell, _ = column(text, "1")
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)
    assert cell.quotePrefix or text[0].isalpha()


def test_a_column_settles_its_separator():
    assert values("1,234", "5.5") == [1234, 5.5]
    assert values("1,234", "5,5", around="It costs $2.50.") == [1.234, 5.5]
    assert values("2.003", "119", "169") == [2003, 119, 169]
    assert values("1,234", "5.5", "5,5") == ["1,234", 5.5, 5.5]


def test_a_document_settles_a_separator_by_amounts_but_not_by_section_numbers():
    assert values("1.234", around="Es kostet 2,50 €.") == [1234]
    assert values("1.234", around="Siehe Abschnitt 3.5 vom 12.03.2024.") == ["1.234"]
    assert values("2.003", "119", "169", around="It rose by 3.5%.")[0] == "2.003"
    assert rows_of(book_of([table(["Pos", "Menge"], ["1.1", "1.234"])]).active)[1][1] == "1.234"
    book = book_of([table(["Lot", "Tons"], ["Rye", "1,234"])], [Block(text="Prices"), table(["a", "b"], ["c", "0.5"])])
    assert book.active["B2"].value == 1234


def test_two_numbers_in_one_cell_do_not_become_one():
    assert values("100 200", "1,234.50") == ["100 200", 1234.5]
    assert values("100 200", "1,234", "5,5") == [100200, 1.234, 5.5]
    lines = [Line(text=text) for text in ("Lot", "Tons", "Rye", "100", "200", "Oats", "300 400")]
    block = table(["Lot", "Tons"], ["Rye", "100 200"], ["Oats", "300 400"], lines=lines)
    assert rows_of(book_of([block]).active)[1:] == [["Rye", "100 200"], ["Oats", 300400]]


def test_brackets_around_shares_errors_and_column_numbers_are_no_minus():
    rows = [
        ["", "(1)", "(%)"],
        ["Age", "0.52", "(4.7)"],
        ["", "(0.03)", ""],
        ["(2)", "(0.40)", "(5.9)"],
        ["Sex", "(0.1)", ""],
    ]
    assert rows_of(book_of([table(*rows)]).active)[1:] == [
        ["Age", 0.52, "(4.7)"],
        [None, "(0.03)", None],
        ["(2)", "(0.40)", "(5.9)"],
        ["Sex", "(0.1)", None],
    ]


def second_column(*rows):
    return [row[1] for row in rows_of(book_of([table(*rows)]).active)[1:]]


def test_a_decimal_in_brackets_is_negative_only_in_accounts():
    assert second_column(["", "Fit"], ["Age", "0.45"], ["Robust", "(0.12)"]) == [0.45, "(0.12)"]
    assert second_column(["", "$m"], ["Sales", "0.45"], ["Loss", "(0.12)"]) == [0.45, -0.12]
    assert second_column(["", "2024"], ["Sales", "9.5"], ["Tax", "(1,200)"], ["Loss", "(0.12)"]) == [9.5, -1200, -0.12]
    assert second_column(["", "Pay"], ["Mean", "$450"], ["SD", "($12)"], ["Std. error", "(3)"]) == [450, "($12)", "(3)"]


def test_a_code_that_looks_like_a_number_stays_text():
    rows = ["Version", "1.10"], ["Tel.", "612 345 678"], ["Section", "12"], ["Price", "2.10"]
    assert second_column(["Item", "Value"], *rows) == ["1.10", "612 345 678", 12, 2.1]
    assert second_column(["Tool", "Version no."], ["Saw", "1.10"], ["Axe", "2.5"]) == ["1.10", "2.5"]
    assert values("1.9", "1.10", "2.50") == [1.9, "1.10", 2.5]
    assert values("1,2", "1,2,3") == ["1,2", "1,2,3"]
    assert values("1.10", "1.25", "31.12.24") == [1.1, 1.25, "31.12.24"]


def test_the_cost_of_a_telephone_is_a_number() -> None:
    rows = ["Telephone", "1,234.50"], ["Mobile phone", "49.90"], ["Fax", "1,200"], ["Press release", "2,500.00"]
    assert second_column(["Expense", "2024"], *rows) == [1234.5, 49.9, 1200, 2500]
    assert second_column(["Name", "Phone"], ["Ann", "612 345 678"], ["Bob", "555.1234"]) == ["612 345 678", "555.1234"]


def test_brackets_are_no_minus_beside_minus_signs_over_a_total_of_100_or_as_a_notes_mark():
    assert values("-0.52", "(0.03)") == [-0.52, "(0.03)"]
    assert values("(40.5)", "(59.5)", "100.0") == ["(40.5)", "(59.5)", 100]
    assert values("12", "(1)", "(2)", around="(1) Not available.") == [12, "(1)", -2]


def test_the_cell_of_a_doubted_word_is_coloured_until_it_is_corrected():
    page = page_of(placed_table(["Lot", "Tons"], ["Rye", "18"], ["Oats", "18"], doubted=(2, 1)), engine="embedded")
    assert coloured(page) == ["B3"]
    fixed = apply_correction(page, Correction(0, None, 5, "18", "1.8"))
    assert coloured(fixed) == [] and workbook(exported("xlsx", fixed)).active["B3"].value == 1.8
    page.drop_boxes()
    assert coloured(page) == ["B2", "B3"]


def test_a_models_table_is_coloured_by_its_score_or_where_the_readings_differ():
    rows = ["Lot", "Tons"], ["Rye", "18"]
    assert coloured(page_of(table(*rows, confidence=0.8))) == ["A1", "B1", "A2", "B2"]
    block = table(*rows, confidence=0.99, lines=placed_table(*rows, doubted=None).lines)
    doubt = Notice(code="readings_differ", message="It may be 13.", bbox=(85, 25, 175, 55))
    assert coloured(page_of(block, status="low_confidence", warnings=[doubt])) == ["B2"]


def test_a_table_that_runs_from_the_right_has_such_a_sheet():
    book = book_of([table(["שם", "כמות"], ["שיפון", "3"]), table(["Lot", "Tons"])])
    assert [bool(sheet.sheet_view.rightToLeft) for sheet in book] == [True, False]
    assert book.active["A1"].value == "שם"


def test_columns_are_wide_enough_for_their_numbers_and_rows_tall_enough_for_their_text():
    sheet = book_of([table(["Lot", "Tons"], ["rye " * 40, "1,234,567,890.50"], ["Oats", "1"])]).active
    assert 16 < sheet.column_dimensions["B"].width < sheet.column_dimensions["A"].width < 70
    assert sheet.row_dimensions[2].height >= 45 and sheet.row_dimensions[3].height is None


def test_a_document_without_a_table_says_so():
    book = book_of([Block(text="Only prose.")])
    assert (book.sheetnames, rows_of(book.active)) == (["No tables"], [["No table was found in this document."]])


def test_a_page_that_failed_is_named_in_a_last_sheet():
    failed = page_of(number=2, status="failed", error=Notice(code="x", message="It is damaged."))
    book = workbook(exported("xlsx", page_of(table(["Lot", "Tons"])), failed))
    assert book.sheetnames[1:] == ["Notes"] and rows_of(book["Notes"]) == [["Page 2 failed: It is damaged."]]


def test_the_notes_name_a_guessed_grid_and_give_each_doubt_once():
    unread = Notice(code="unread_text", message="Some writing could not be read.")
    warnings = [unread, unread, Notice(code="table_guessed", message="It is a guess.")]
    book = workbook(exported("xlsx", page_of(table(["Lot", "Tons"]), status="low_confidence", warnings=warnings)))
    assert rows_of(book["Notes"]) == [
        ["Page 1 low_confidence: Some writing could not be read."],
        ["Page 1: The rows and columns of a table are a guess."],
    ]


def test_characters_that_xml_cannot_hold_are_replaced():
    assert values("a\x00b\x1b\uffff <&>") == ["a\ufffdb\ufffd\ufffd <&>"]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.text("0123456789.,-+()=$% e'", min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=20))
def test_a_cell_keeps_its_text_or_all_its_digits(texts):
    for text, cell in zip(texts, column(*texts), strict=True):
        if cell.data_type == "n":
            decimals = cell.number_format.partition(";")[0].partition(".")[2].count("0")
            scale = 10**decimals * (100 if "%" in text else 1)
            assert round(abs(cell.value) * scale) == int("".join(filter(str.isdigit, text)))
        else:
            assert (cell.value, cell.data_type) == (text, "s")


def test_a_cell_over_excels_limit_is_cut_with_a_warning():
    content, warnings = exported_with_warnings("xlsx", page_of(table(["Lot"], ["𠮷" * 20_000])))
    book = workbook(content)
    assert book.active["A2"].value == "𠮷" * 16_383 and warnings == ["table_cut"]
    assert "Table 1 was cut" in book["Notes"]["A1"].value


def test_a_table_with_more_rows_than_a_sheet_goes_on_in_another(monkeypatch):
    monkeypatch.setattr(xlsx, "_MAX_ROWS", 3)
    book = book_of(*([table(["Lot", "Tons"], ["Rye", str(n)])] for n in range(3)))
    assert book.sheetnames == ["Table 1 (pages 1-3)", "Table 1 (page 3)"]
    assert [row[1] for sheet in book for row in rows_of(sheet)] == ["Tons", 0, 1, 2]


def test_there_may_be_more_tables_than_open_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        book = book_of([table(["Lot", str(n)]) for n in range(250)])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [sheet["B1"].value for sheet in book] == list(range(250))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_an_os_error_and_leaves_no_rows_behind(tmp_path):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write(Export([page_of(table(["Lot"]))], "a.pdf", "id", Source(None)), "xlsx", Full(), tmp_path)
    gc.collect()  # The unfinished zip complains as it goes.
    assert not list(tmp_path.iterdir())
