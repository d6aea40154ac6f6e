"""Makes up tables: of figures, of words, and of an invoice's items."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from scripts.synthetic.documents.theme import Theme, region
from scripts.synthetic.documents.words import Author

_RULE = "0.6pt solid"
RULINGS = ("none", "none", "head", "booktabs", "booktabs", "rows", "pale", "zebra", "band", "grid", "columns")


class Column(NamedTuple):
    head: str
    cell: Callable[[], str]
    align: str = "left"


class Row(NamedTuple):
    cells: list[str]
    style: str = ""
    spans: Sequence[int] = ()
    is_head: bool = False
    depth: int = 1  # Its first cell spans so many rows. With 0 it has none.


def set_table(write: Author, columns: list[Column], rows: list[Row], ruling: str, style: str = "") -> str:
    pad = f"padding: {write.triangular(0, 0.7, 0.15)}em {write.triangular(0.08, 1.3, 0.3)}em;"
    pad += f"vertical-align: {write.one_of('top|top|middle')};"
    head_style = "font-weight: bold;" * write.maybe(0.65) + "text-align: center;" * write.maybe(0.2)
    marked_up = ""
    for index, row in enumerate(rows):
        is_last_head = row.is_head and not (rows[index + 1 :] and rows[index + 1].is_head)
        look = pad + _ruled(ruling, index, len(rows), row.is_head, is_last_head)
        place, cells = 0, ""
        for text, span in zip(row.cells, row.spans or [1] * len(row.cells), strict=True):
            own = f"text-align: {columns[place].align}; {look}" + head_style * row.is_head + row.style
            if row.is_head and span > 1:
                own += "text-align: center;" + f"border-bottom: {_RULE};" * (ruling == "booktabs")
            wraps = "white-space: nowrap;" * (len(text) < 16 and not row.is_head)
            if depth := 1 if place else row.depth:
                cells += f'<td data-column={place} rowspan={depth} colspan={span} style="{own}{wraps}">{text}'
            place += span
        marked_up += f"<tr>{cells}"
    inner = f'<table class={ruling} style="line-height: {write.uniform(1.05, 1.4)}; {style}">{marked_up}</table>'
    return region("table", inner, "break-inside: avoid")


def _ruled(ruling: str, index: int, count: int, is_head: bool, is_last_head: bool) -> str:
    top, bottom = f"border-top: {_RULE};", f"border-bottom: {_RULE};"
    booktabs = top * (not index) + bottom * (is_last_head or index == count - 1)
    return {
        "head": bottom * is_last_head,
        "booktabs": booktabs,
        "rows": bottom,
        "pale": "border-bottom: 0.6pt solid #ddd;",
        "zebra": "background: #eee;" * (index % 2 == 0),
        "band": "background: #345; color: white;" * is_head,
        "grid": f"border: {_RULE};",
        "columns": f"{booktabs} border-left: {_RULE}; border-right: {_RULE};",
    }.get(ruling, "")


def _figures(write: Author) -> Callable[[], str]:
    form = write.one_of("{}|{}|{}|{}|{}|{}%|${}|({})|{} ml|{} ± 0.4|{} (12.5)|-{}|{}K")
    digits, decimals, gaps = write.randint(1, 7), write.among(0, 0, 1, 2, 3), write.among(0, 0, 0, 0.15, 0.6)
    gap = write.one_of("||–|N/A")
    return lambda: gap if write.maybe(gaps) else form.format(write.number(digits, decimals))


def _wording(write: Author) -> Callable[[], str]:
    def bullets() -> str:
        return "<br>".join(f"• {write.name(1, 6)}" for _ in range(write.randint(1, 3)))

    phrase, sentence = partial(write.name, 2, 7), partial(write.sentence, 4, 25, write.among(".", ""))
    verdict = partial(write.one_of, write.among("Yes|No", "X|", "High|Low|Medium", "O|X"))
    return write.among(write.name, phrase, phrase, sentence, sentence, verdict, write.date, write.code, bullets)


def _grouped(write: Author, rows: list[Row]) -> list[Row]:
    """Gives several rows one first cell."""
    head, body, depth = (
        [row for row in rows if row.is_head],
        [row for row in rows if not row.is_head],
        write.randint(2, 6),
    )
    name = write.among(write.name, write.sentence)
    return head + [
        row._replace(cells=[name(), *row.cells[1:]], depth=0 if index % depth else min(depth, len(body) - index))
        for index, row in enumerate(body)
    ]


def price_list(write: Author) -> str:
    """It has no header, and its entries may be as long as lines of prose."""
    most, case = write.among(2, 4, 8, 12), write.one_of("sentence|title|lower")
    columns = [Column("", str), Column("", str, write.one_of("right|right|left"))]
    rows = [Row([write.name(1 + most // 2, most, case), write.amount()]) for _ in range(write.randint(3, 16))]
    return set_table(write, columns, rows, write.one_of("none|none|none|pale"), f"width: {write.randint(70, 100)}%")


def data_table(theme: Theme, width: float) -> str:
    """`width` is the room for it, in ems."""
    write, case = theme.write, theme.write.one_of("title|sentence|sentence|upper")
    if write.maybe(0.07):
        return price_list(write)
    is_wordy, ruling = write.maybe(0.3), write.choice(RULINGS)
    count = write.randint(1, max(1, min(4 if is_wordy else 11, int(width / (9 if is_wordy else 5)) - 1)))
    stub = write.among(*[partial(write.name, 1, most) for most in (1, 2, 3, 7)], write.year, write.count, write.code)
    columns = [Column(write.name(1, 2, case) * write.maybe(0.8), stub)]
    align, has_years, figures = write.one_of("right|right|center|left"), write.maybe(0.3), _figures(write)
    for _ in range(count):
        head = write.name(1, write.among(1, 2, 4), case) + write.one_of("||||| (%)| (mg)")
        if write.maybe(0.85 if is_wordy else 0.08):
            columns.append(Column(head, _wording(write)))
        else:
            columns.append(Column(write.year() if has_years else head, write.among(figures, _figures(write)), align))
    if write.maybe(0.08):
        columns[0] = columns[0]._replace(cell=lambda: f"{stub()} {'.' * write.randint(5, 18)}")
    if ruling in ("booktabs", "rows", "grid") and write.maybe(0.08):  # It is to be filled in, or has one column.
        columns[1:] = [column._replace(cell=str) for column in columns[1:]] * write.maybe(0.7)
    rows = [Row([column.head for column in columns], is_head=True)] * (write.maybe(0.92) or len(columns) < 2)
    if rows and len(columns) > 4 and write.maybe(0.4):
        spans = write.among([1, count], [1, count // 2, count - count // 2])
        rows.insert(0, Row(["", *(write.name(1, 3, case) for _ in spans[1:])], spans=spans, is_head=True))
    groups = write.among(0, 0, 0, 0, 0.2)
    has_sections = len(columns) > 1 and write.maybe(0.2)
    for _ in range(
        write.randint(1 if rows and count > 2 else 3, write.among(4, 7) if is_wordy else write.among(5, 9, 25))
    ):
        if has_sections and write.maybe(0.25):
            look = write.one_of("font-weight: bold; padding-top: 0.7em|font-style: italic|font-weight: bold|")
            rows.append(Row([write.name(1, 5) + write.one_of("||:")], look, [len(columns)]))
        rows.append(Row([column.cell() for column in columns], "padding-top: 1.2em" * write.maybe(groups)))
    if not has_sections and len(columns) > 2 and write.maybe(0.15):
        rows = _grouped(write, rows)
    if not is_wordy and write.maybe(0.25):
        rows.append(Row(["Total", *(column.cell() for column in columns[1:])], "font-weight: bold"))
    place = write.one_of("width: 100%|width: 100%|width: 75%; margin: auto|margin: auto||")
    return set_table(write, columns, rows, ruling, f"font-size: {theme.small}em; {place}")


def item_table(write: Author, totals: list[list[str]], is_narrow: bool = False) -> str:
    """Sets an invoice's items. The `totals` stand in its last rows."""
    smaller = write.one_of("|font-size: 0.85em|font-size: 0.8em; padding-left: 1em|font-style: italic")
    note_share, most = write.among(0, 0, 0.4, 0.9), write.among(2, 4, 4, 12)

    def note() -> str:
        return write.among(write.name(2, 9), f"{write.name(1, 2)}: {write.value()}", write.sentence(4, 16))

    def description() -> str:
        notes = (f"<div style='{smaller}'>{note()}</div>" for _ in range(write.randint(1, 2) * write.maybe(note_share)))
        return write.name(1, most) + f" {write.code()}" * write.maybe(0.2) + "".join(notes)

    unit, side = write.one_of("||| pcs| h|.00| x"), write.one_of("right|right|right|center|left")
    optional = [
        (0.45, Column(write.one_of("Item|No.|Code|SKU|Pos.|Date"), write.among(write.code, write.count, write.date))),
        (1, Column(write.one_of("Description|Item|Product|Services rendered|Details"), description)),
        (0.85, Column(write.one_of("Qty|Quantity|Hours|Units"), lambda: f"{write.randint(1, 24)}{unit}", side)),
        (0.85, Column(write.one_of("Unit price|Price|Rate|Price per unit"), write.amount, side)),
        (0.2, Column("Discount", lambda: write.percent() * write.maybe(0.4), side)),
        (0.4, Column(write.one_of("VAT|Tax|VAT %"), partial(write.one_of, "21%|21%|7%|19 %"), side)),
        (1, Column(write.one_of("Amount|Total|Line total|Price incl. VAT"), write.amount, "right")),
    ]
    columns = [column for share, column in optional if share == 1 or write.maybe(share / (1 + 2 * is_narrow))]
    in_capitals = write.maybe(0.3)
    rows = [Row([column.head.upper() if in_capitals else column.head for column in columns], is_head=True)]
    rows *= not is_narrow or write.maybe(0.4)
    count = write.among(1, 2, write.randint(3, 6), write.randint(3, 12)) if rows else write.randint(3, 9)
    rows += [Row([column.cell() for column in columns]) for _ in range(count)]
    look = "" if is_narrow else "text-align: right; border: none; background: none"
    rows += [Row(total, look, [len(columns) - 1, 1]) for total in totals]
    ruling = write.among("none", "none", "head") if is_narrow else write.choice(RULINGS)
    return set_table(write, columns, rows, ruling, "width: 100%")
