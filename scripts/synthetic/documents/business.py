"""Invoices, receipts, forms and letters."""

from scripts.synthetic.documents.figures import logo, photograph
from scripts.synthetic.documents.publications import Sheet, sheet
from scripts.synthetic.documents.tables import RULINGS, Column, Row, item_table, set_table
from scripts.synthetic.documents.text import Text
from scripts.synthetic.documents.theme import Theme, flow, region, side_by_side
from scripts.synthetic.documents.words import Author

_FIELDS = "Invoice number|Date|Due date|Customer ID|Order no.|Reference|Terms|Contact|Account|Our VAT number|Page"
_TOTALS = ("Subtotal", "Discount", "Shipping and handling", "VAT 21%", "Total due")
_PAPERS = (595, 842), (612, 792)


def _lines(texts: list[str], style: str = "") -> str:
    return "".join(region("text", text, style) for text in texts)


def _address(write: Author, head: str = "", style: str = "") -> str:
    first, *rest = [head] * bool(head) + write.address()
    return _lines([f"<b>{first}</b>" if write.maybe(0.5) else first, *rest], style)


def _fields(write: Author, pairs: list[list[str]]) -> str:
    """Sets each label with its value, as one line of text."""
    colon, width = write.one_of(":|:|:| :|"), max(len(label) for label, _ in pairs) * 0.62 + write.uniform(0.5, 7)
    look = write.one_of("|font-weight: bold|text-align: right|text-transform: uppercase; font-weight: bold")
    is_aligned, side, space = write.maybe(0.7), write.one_of("left|left|right"), write.among(0, 0, 0.3, 0.6)
    look += f"; width: {width * (1.2 if 'upper' in look else 1)}em" * is_aligned
    rows = (
        f"<div style='margin-right: 0.4em; {look}'>{label}{colon}</div>"
        f"<div style='flex: {int(is_aligned)} 0 auto; text-align: {side}'>{value}</div>"
        for label, value in pairs
    )
    place = f"justify-content: {side}; white-space: nowrap"
    return "".join(region("text", side_by_side([row], place), f"margin-bottom: {space}em") for row in rows)


def _facts(write: Author, most: int) -> list[list[str]]:
    return [[label, write.value()] for label in write.sample(_FIELDS.split("|"), write.randint(min(3, most), most))]


def _totals(write: Author) -> list[list[str]]:
    colon = write.one_of("||:")
    return [[label + colon, write.amount()] for label in _TOTALS if label == _TOTALS[-1] or write.maybe(0.55)]


def _row_of(write: Author, blocks: list[str], space: float) -> str:
    parts = [flow(block, f"margin-top: {write.among(0, 0, write.uniform(0, 3))}em") for block in blocks]
    style = write.one_of("||padding-right: 15%") if len(blocks) < 3 else ""
    return side_by_side(parts, f"gap: 2em; margin-bottom: {space}em; {style}")


def _letterhead(write: Author, title: str) -> str:
    mark = write.among(f"<div style='width: 9em'>{photograph(write, 4.5)}</div>", logo(write))
    name = region("heading", write.name(1, 3, write.among("title", "upper")), "font-size: 1.7em; font-weight: bold")
    sender = _address(write, style=write.one_of("|text-align: right|font-size: 0.85em"))
    pair = write.among([mark, sender], [name + sender, title], [title, sender], [name, title], [mark, title], [sender])
    return _row_of(write, pair, write.uniform(1, 4))


def _small_print(write: Author) -> str:
    """Gives the firm's details in columns, at the foot."""
    blocks = [flow(_address(write)) for _ in range(write.randint(2, 4))]
    style = f"gap: 2em; margin-top: auto; font-size: 0.8em; border-top: {write.among('none', '0.5pt solid')}"
    return side_by_side(blocks, style) * write.maybe(0.4)


def invoice(theme: Theme) -> Sheet:
    write, text = theme.write, Text(theme)
    theme.size, theme.leading, theme.indent = write.uniform(8, 11), min(theme.leading, 1.45), 0
    look = f"font-size: {write.uniform(1.4, 2.6)}em; font-weight: bold"
    title = region("heading", write.one_of("INVOICE|Invoice|Tax Invoice|Credit note|Invoice 2041"), look)
    inner, space = _letterhead(write, title), write.triangular(0.7, 5, 1.5)
    heads = [head + write.one_of(":|") for head in ("Bill to", "Ship to", "Service address")]
    parties = [_address(write, head * write.maybe(0.8)) for head in heads[: write.among(1, 1, 2, 2, 3)]]
    facts, main = _facts(write, 6), title * (title not in inner)
    if len(parties) < 3 and write.maybe(0.65):
        parties.append(_fields(write, facts))
    elif write.maybe(0.55):
        columns = [Column(label, str) for label, _ in facts]
        rows = [Row([label for label, _ in facts], is_head=True), Row([value for _, value in facts])]
        main += set_table(write, columns, rows, write.choice(RULINGS), f"width: 100%; margin-bottom: {space + 0.6}em")
    else:
        main += f"<div style='width: 50%; margin-bottom: {space}em'>{_fields(write, facts)}</div>"
    inner += _row_of(write, parties, space)
    totals, is_within = _totals(write), write.maybe(0.4)
    main += text.paragraph(write.sentence(), style="margin-bottom: 1em") * write.maybe(0.25)
    main += item_table(write, totals * is_within)
    notes = _lines([write.among(write.sentence(), f"IBAN: {write.code()}") for _ in range(write.randint(1, 3))])
    gap = f"margin-top: {write.among(1.2, 2, write.uniform(1.2, 12))}em"
    sums = f"<div style='{gap}; display: flex; justify-content: end'>{_fields(write, totals)}</div>"
    if len(totals) > 1:
        columns = [Column("", str, write.one_of("left|right")), Column("", str, "right")]
        rows = [Row(total, "font-weight: bold" * (total is totals[-1])) for total in totals]
        place = f"{gap}; margin-left: auto; min-width: {write.randint(12, 24)}em"
        sums = set_table(write, columns, rows, write.one_of("none|none|pale|rows"), place)
    if not is_within and write.maybe(0.3):
        inner += flow(main) + side_by_side([flow(notes, f"{gap}; width: 45%"), flow(sums)])
    else:
        inner += flow(main + sums * (not is_within) + f"<div style='{gap}'>{notes}</div>")
    return sheet(text, inner + _small_print(write), write.choice(_PAPERS), write.uniform(25, 65), (0, 0.3))


def _receipt(write: Author, is_short: bool) -> str:
    look = f"text-align: {write.one_of('center|center|left')};"
    rule = f"<div style='border-top: {write.among('none', '0.6pt dashed')}; margin: {write.random()}em 0'></div>"
    name = region("heading", write.name(2, 3, "title"), f"{look} font-weight: bold; font-size: {write.among(1, 1.3)}em")
    totals, is_within = _totals(write), is_short or write.maybe(0.5)
    if is_short:
        columns, rows = [Column("", str), Column("", str, "right")], range(write.randint(3, 12))
        bought = [Row([write.name(1, 2), write.number(2, 2)]) for _ in rows] + [Row(["Total", write.number(2, 2)])]
        return name + set_table(write, columns, bought, "none", "width: 100%")
    rows_of_two = (
        side_by_side([f"<div>{label}: {value}</div>" for label, value in _facts(write, 2)[: write.randint(1, 2)]])
        for _ in range(write.randint(0, 3))
    )
    parts = [name + _lines(write.address()[1:], look), _fields(write, _facts(write, 4)) + _lines(list(rows_of_two))]
    parts.append(item_table(write, totals * is_within, is_narrow=True))
    parts += [_lines([side_by_side([f"<div>{part}</div>" for part in total]) for total in totals])] * (not is_within)
    return rule.join([*parts, _lines([write.sentence(2, 6, "") for _ in range(write.randint(1, 4))], look)])


def receipts(theme: Theme) -> Sheet:
    """One receipt, or several on one scan."""
    write, count = theme.write, theme.write.among(1, 1, 2, 2, 3)
    width, is_short, gap = write.uniform(24, 32), write.maybe(0.35), write.uniform(3, 10)
    family, case = write.among(theme.mono, theme.family), "text-transform: uppercase" * write.maybe(0.5)
    style = f"width: {width * (write.uniform(0.6, 1) if is_short else 1)}em; flex: none; {case}; margin-top:"
    parts = [flow(_receipt(write, is_short), f"{style} {write.among(0, write.uniform(0, 5))}em") for _ in range(count)]
    size = 9 * count * (width + gap), write.uniform(480, 620)
    look = (
        f"width: {size[0]}pt; height: {size[1] - 1}pt; padding: 2em {gap / 2}em; font: 9pt/{theme.leading} '{family}'"
    )
    return Sheet(
        f'<div class=clip style="{look}">{side_by_side(parts, f"justify-content: start; gap: {gap}em")}</div>', size
    )


def _form_row(write: Author, case: str, typed: str) -> str:
    """`typed` is the look of what was filled in."""
    if write.maybe(0.25):
        signs = write.among("☐☐☒☐", ["A.", "B.", "C.", "D."], ["", "X", "", ""])[: write.randint(2, 4)]
        parts = [f"{write.name(1, 4, case)}:"] * write.maybe(0.5) + [f"{sign} {write.name(1, 2)}" for sign in signs]
        return side_by_side([f"<div style='flex: auto'>{part}</div>" for part in parts])
    line, colon = write.among("border-bottom: 0.5pt solid", ""), write.one_of(":|:|")
    fields = (
        f"<div>{write.name(1, 3, case)}{colon}</div>"
        f"<div style='flex: {write.uniform(1, 2)}; padding-left: {write.uniform(0, 4)}em; {line}'>"
        f"<span style='position: relative; top: {write.uniform(-0.45, 0.1) * bool(typed)}em; {typed}'>"
        f"{write.value() * write.maybe(0.8)}</span></div>"
        for _ in range(write.among(1, 1, 2, 2, 3))
    )
    return side_by_side(list(fields), "gap: 0.8em; white-space: nowrap")


def _signatures(write: Author) -> str:
    """Gives rows of blanks, with a hint under each."""
    hints = [f"({write.name(1, 2)})" for _ in range(write.randint(1, 2))]
    blank = "<div style='width: 10em; text-align: center'><div style='border-bottom: 0.5pt solid'>{}&nbsp;</div></div>"
    under = "".join(f"<div style='width: 10em; text-align: center'><small>{hint}</small></div>" for hint in hints)
    rows = ""
    for _ in range(write.randint(1, 5)):
        blanks = (blank.format(write.person() * (hint is hints[-1])) for hint in hints)
        rows += region("text", side_by_side([f"<div style='flex: 1'>{write.name()}</div>", *blanks], "gap: 1.5em"))
        rows += region("text", side_by_side([under], "justify-content: end; gap: 1.5em; margin-bottom: 0.8em"))
    return rows


def form(theme: Theme) -> Sheet:
    write, text = theme.write, Text(theme)
    case, space = write.one_of("title|upper|sentence"), write.uniform(0.2, 1.6)
    look = f"font-size: {write.uniform(1, 1.7)}em; font-weight: bold; text-align: center; margin-bottom: 1.5em"
    inner = region("heading", write.name(2, 6, write.among("title", "upper")), look)
    typed = f"font: {write.uniform(0.9, 1.25)}em/1 {theme.mono}" * write.maybe(0.6)
    for _ in range(write.randint(2, 6)):
        inner += text.heading(1) * write.maybe(0.35)
        rows = _lines([_form_row(write, case, typed) for _ in range(write.randint(1, 6))], f"margin-bottom: {space}em")
        pairs = [[write.name(1, 3, case), write.value()] for _ in range(write.randint(2, 7))]
        loose = (
            region(
                "text",
                write.among(write.name(1, 6, case), write.value()),
                f"margin: {space}em 0 0 {write.uniform(0, 60)}%",
            )
            for _ in range(write.randint(1, 4))
        )
        more = write.among(
            rows,
            rows,
            rows,
            rows,
            "".join(loose),
            _signatures(write),
            _address(write, style=f"margin-left: 8em; {typed}"),
            _fields(write, pairs),
            text.body(1, 45),
            text.table(45),
        )
        inner += f"<div style='margin-bottom: {write.uniform(0.5, 3)}em'>{more}</div>"
    return sheet(text, flow(inner), write.choice(_PAPERS), write.uniform(35, 80), (0.2, 0.4))


def letter(theme: Theme) -> Sheet:
    write, text = theme.write, Text(theme)
    theme.leading, theme.spacing = min(theme.leading, 1.5), max(theme.spacing, 0.6)
    inner = _letterhead(write, _lines([write.date()]))
    inner += _row_of(write, write.among([_address(write)], [_address(write), _fields(write, _facts(write, 4))]), 2)
    memo = [[label, write.name(2, 6, "title")] for label in ("To", "From", "Date", "Subject")]
    opening = write.among(_fields(write, memo), _lines([f"Dear {write.person()},"]))
    closing = _lines(["Yours sincerely,"], "margin: 1em 0 3em") + _lines([write.person(), write.name(1, 4, "title")])
    inner += flow(f"<div style='margin-bottom: 1em'>{opening}</div>{text.body(write.randint(1, 3), 45)}{closing}")
    return sheet(text, inner + _small_print(write), write.choice(_PAPERS), write.uniform(45, 85), (0, 0.3))
