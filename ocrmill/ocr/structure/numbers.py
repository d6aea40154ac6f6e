"""Tells which cells of a table are numbers, and whether 1,234 is more than a thousand or less than two."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from ocrmill.ocr import Block, Cell, Page

_CURRENCY = "[$€£¥₹₩₽₺₪]"
_CELL = re.compile(
    rf"(?P<minus>[-−–] ?)?(?P<prefix>{_CURRENCY} ?)?(?P<late_minus>[-−–] ?)?"
    rf"(?P<digits>\.?[0-9]([0-9.,'’ ]{{0,30}}[0-9])?)(?P<suffix> ?(%|{_CURRENCY}))?"
)
_BRACKETS = re.compile(rf"({_CURRENCY} ?)?\( ?([^-−–]+?) ?\)( ?%| ?{_CURRENCY})?")
# These are the spellings with each decimal mark. Groups have three digits, or in India two before the last.
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{other}'’ ])[0-9]{{3}}((?P=gap)[0-9]{{3}})*{more})"
        rf"([{mark}](?P<decimals>[0-9]+))?"
    )
    for mark, other, more in ((".", ",", r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}|(?=\.)"), (",", ".", ""))
}
# Without a unit or groups, 3.5 may be a section or a version, which has a point in every language.
_AMOUNT = re.compile(
    rf"(?<![\w.,])(?:{_CURRENCY} ?([0-9][0-9.,]{{0,30}}[0-9])|([0-9][0-9.,]{{0,30}}[0-9]) ?(?:%|{_CURRENCY})"
    r"|([0-9]{1,3}(?:,[0-9]{3})+\.[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+))"
)
# An address with shorter parts is no number anyway.
_IP_ADDRESS = re.compile(r"[0-9]{1,3}(\.(1[0-9]{2}|2[0-4][0-9]|25[0-5])){3}")
_NOTE_MARK = re.compile(r"^\([1-9]\)", re.M)
# A label that ends so names a code or a list, whose points, commas and spaces are not those of a number.
_CODE_LABEL = re.compile(
    r"(\b(versi[oó]ne?|ver|release|revision|build|firmware|section|clause|chapter|paragraph|article"
    r"|code|id|ref|reference)s?|§)(\W+(no|nr|number))?\W*$",
    re.I,
)
_PHONE_LABEL = re.compile(r"\b((tele)?phone|tel|telefon|fax)s?(\W+(no|nr|number))?\W*$", re.I)
_MIN_PHONE = 100_000  # What is less, or has cents, is the cost of a telephone.
_CODE = re.compile(r"(?![0-9]{2}\.[0-9]{2}\.[0-9]{2}$)[0-9]{1,2}([.,])[0-9]{1,2}(\1[0-9]{1,2})+")  # 1.2.3, but no date.
_STATISTIC_LABEL = re.compile(r"\b(std|errors?|err|deviations?|s\.? ?[ed]|[tzp][ -](stat|value|ratio)\w*)\b", re.I)
_MAX_DIGITS = 15  # A spreadsheet keeps no more.
_MAX_BARE_DIGITS = 9  # A longer run is a telephone, an account or a barcode.
_CLEAR_MAJORITY = 0.9
_MIN_HUNDREDS = 2


@dataclass(frozen=True)
class Number:
    """Holds a value and how it was printed. A percentage's value is the one that is shown."""

    value: Decimal
    decimals: int = 0
    is_grouped: bool = False
    prefix: str = ""
    suffix: str = ""
    in_brackets: bool = False

    @property
    def amount(self) -> float:
        return float(self.value / 100 if "%" in self.suffix else self.value)

    @property
    def is_money(self) -> bool:
        return bool(self.prefix or self.suffix.strip(" %"))


def readings(text: str) -> dict[str, Number]:
    """Reads a cell under each decimal mark with which it is a number."""
    if "\n" in text.strip() or _IP_ADDRESS.fullmatch(text):
        return {}
    text = " ".join(text.split())
    if brackets := _BRACKETS.fullmatch(text):
        text = "-" + "".join(brackets.groups(""))
    cell = _CELL.fullmatch(text)
    if not cell or (cell["minus"] and cell["late_minus"]) or (cell["prefix"] and cell["suffix"]):
        return {}
    sign, digits = "-" if cell["minus"] or cell["late_minus"] else "", cell["digits"]
    if sum(map(str.isdigit, digits)) > (_MAX_BARE_DIGITS if text.isdigit() else _MAX_DIGITS):
        return {}
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(digits):
            whole, decimals = re.sub(r"\D", "", match["whole"]), match["decimals"] or ""
            found[mark] = Number(
                Decimal(f"{sign}{whole}.{decimals}"),
                len(decimals),
                is_grouped=whole != match["whole"],
                prefix=cell["prefix"] or "",
                suffix=cell["suffix"] or "",
                in_brackets=bool(brackets),
            )
    return found


@dataclass
class _Column:
    shown_marks: Counter[str] = field(default_factory=Counter)
    ambiguous_separators: set[str] = field(default_factory=set)
    hundreds: int = 0  # It counts the whole numbers of three digits.
    has_bare_numbers: bool = False  # Some stand in no brackets.
    has_minus_signs: bool = False
    has_codes: bool = False
    has_phones: bool = False
    tenths: set[Decimal] = field(default_factory=set)  # These are its numbers under 100 that have one decimal.

    @property
    def implied_mark(self) -> str | None:
        """Beside 119 and 169, 2.003 is a whole number too, and so the decimal mark is the other separator."""
        if self.hundreds < _MIN_HUNDREDS or len(self.ambiguous_separators) != 1:
            return None
        return "," if "." in self.ambiguous_separators else "."


class NumberReader:
    """Learns how a whole document writes its numbers, and then reads its tables' cells."""

    def __init__(self) -> None:
        self._columns: dict[tuple[int, int], _Column] = defaultdict(_Column)
        self._tables: dict[int, Counter[str]] = defaultdict(Counter)
        self._document: Counter[str] = Counter()
        self._accounts: set[int] = set()  # These tables have a currency, or thousands in brackets.

    def learn_text(self, text: str) -> None:
        for match in _AMOUNT.finditer(text):
            if len(found := readings("".join(match.groups("")))) == 1:
                self._document.update(found.keys())

    def learn_cells(self, table: int, cells: Iterable[Cell]) -> None:
        for cell in cells:
            column = self._columns[table, cell.column]
            heading = cell.text if cell.header or not cell.row else ""
            column.has_codes |= bool(_CODE_LABEL.search(heading) or _CODE.fullmatch(cell.text))
            column.has_phones |= bool(_PHONE_LABEL.search(heading))
            if re.search(
                rf"{_CURRENCY}|\([0-9]{{1,3}}[,.'’ ][0-9]{{3}}[,.][0-9]|\([1-9][0-9]{{0,2}},[0-9]{{3}}\)", cell.text
            ):
                self._accounts.add(table)
            if cell.header or _is_stated(cell) or not (found := readings(cell.text)):
                continue
            number = next(iter(found.values()))
            if number.decimals == 1 and 0 < number.value < 100:
                column.tenths.add(number.value)
            if not number.in_brackets:
                column.has_bare_numbers |= number.value != 100  # That may be the total of shares.
                column.has_minus_signs |= number.value < 0
            if len(found) == 1:
                column.shown_marks.update(found.keys())
                if cell.column:  # The first column may number its rows 1.1, 1.2 and so on.
                    self._tables[table].update(found.keys())
                    self._document.update(found.keys())
            elif _is_ambiguous(found):
                column.ambiguous_separators.add("." if "." in cell.text else ",")
            else:
                column.hundreds += 100 <= abs(number.value) < 1000

    def numbers_in(self, table: int, block: Block, page: Page) -> list[Number | None]:
        """Gives each cell's number, or None if it stays text."""
        labelled = {cell.row for cell in block.cells if cell.text and not cell.text.startswith("(")}
        labels = _labels(block.cells)
        note_marks = {mark for other in page.blocks if not other.cells for mark in _NOTE_MARK.findall(other.text)}
        numbers = []
        for cell in block.cells:
            if _is_stated(cell):
                numbers.append(_stated_number(cell))
                continue
            number = None if cell.text in note_marks else self._number(table, cell)
            label = labels.get((cell.row, cell.column), "")
            if number and number.in_brackets:
                is_negative = self._is_negative(number, table, cell, cell.row in labelled)
                number = number if is_negative and not _STATISTIC_LABEL.search(label) else None
            elif number and _is_a_code(number, label, self._columns[table, cell.column]):
                number = None
            numbers.append(number)
        return _without_run_together(numbers, block)

    def _is_negative(self, number: Number, table: int, cell: Cell, has_label: bool) -> bool:
        """Tells whether brackets are a minus.

        A column of nothing but brackets has shares, and such a row numbers the columns or has standard errors.
        A column that has minus signs uses its brackets for something else. Outside accounts, so may any decimal.
        """
        column = self._columns[table, cell.column]
        is_among_amounts = cell.column > 0 and has_label and column.has_bare_numbers and not column.has_minus_signs
        may_be_amount = table in self._accounts or not number.decimals
        return not cell.header and (number.is_money or (is_among_amounts and may_be_amount))

    def _number(self, table: int, cell: Cell) -> Number | None:
        found = readings(cell.text)
        if _is_ambiguous(found):
            return found.get(self._mark_for(table, self._columns[table, cell.column]) or "")
        return next(iter(found.values()), None)

    def _mark_for(self, table: int, column: _Column) -> str | None:
        """Asks the column, or else the table, or else the document. If the first that knows is divided, none is."""
        if column.shown_marks:
            return _clear_winner(column.shown_marks)
        if shown := self._tables[table] or self._document:
            mark = _clear_winner(shown)
            return mark if column.implied_mark in (None, mark) else None
        return column.implied_mark or self._implied_mark

    @cached_property
    def _implied_mark(self) -> str | None:
        return _clear_winner(Counter(filter(None, (column.implied_mark for column in self._columns.values()))))


def _is_stated(cell: Cell) -> bool:
    """Tells whether a spreadsheet gave the cell's number, so that nothing about it is to be guessed."""
    return cell.value is not None and cell.read_as is None


def _stated_number(cell: Cell) -> Number | None:
    """Gives None where the format shows something else than the value, such as its thousands."""
    number = readings(cell.text).get(".")
    return number if number and math.isclose(number.amount, cell.value or 0) else None


def _labels(cells: list[Cell]) -> dict[tuple[int, int], str]:
    """Gives each place the nearest cell of words before it in its row."""
    labels, last_words = {}, dict[int, str]()
    for cell in sorted(cells, key=lambda cell: cell.column):
        labels[cell.row, cell.column] = last_words.get(cell.row, "")
        if any(char.isalpha() or char == "§" for char in cell.text):
            last_words[cell.row] = cell.text
    return labels


def _is_a_code(number: Number, label: str, column: _Column) -> bool:
    """Tells whether a cell such as 1.10 or 612 345 678 only looks like a number."""
    if number.prefix or number.suffix or number.value < 0 or not (number.decimals or number.is_grouped):
        return False
    if number.decimals and number.is_grouped:
        return False
    if column.has_phones or _PHONE_LABEL.search(label):
        return number.decimals > 2 or (not number.decimals and number.value >= _MIN_PHONE)
    # An amount's column keeps its decimals. So beside 1.9, 1.10 is the next in a count.
    counts_on = number.decimals == 2 and any(int(tenth) == int(number.value) for tenth in column.tenths)
    return column.has_codes or bool(_CODE_LABEL.search(label)) or (counts_on and not number.value * 10 % 1)


def _without_run_together(numbers: list[Number | None], block: Block) -> list[Number | None]:
    """Takes 100 200 for two numbers if they stand on two lines, or if the table groups its digits in another way."""
    gaps = [_digit_gaps(cell.text) for cell in block.cells]
    within_lines = {gap for line in block.lines for gap in _digit_gaps(line.text)}
    groups_otherwise = any(number and number.is_grouped and not own for number, own in zip(numbers, gaps, strict=True))
    kept = []
    for number, own in zip(numbers, gaps, strict=True):
        is_stacked = bool(block.lines) and not own <= within_lines
        kept.append(None if own and (is_stacked or groups_otherwise) else number)
    return kept


def _digit_gaps(text: str) -> set[tuple[str, str]]:
    """Gives the pairs of words that have a digit on each side of the space between them."""
    return {(left, right) for left, right in pairwise(text.split()) if left[-1].isdigit() and right[0].isdigit()}


def _is_ambiguous(found: dict[str, Number]) -> bool:
    return len(set(found.values())) > 1


def _clear_winner(counts: Counter[str]) -> str | None:
    return next((mark for mark, count in counts.items() if count >= _CLEAR_MAJORITY * counts.total()), None)
