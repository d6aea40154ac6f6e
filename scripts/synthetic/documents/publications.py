"""The pages of books, papers, newspapers and slides."""

from typing import NamedTuple

from scripts.synthetic.documents.figures import chart, logo, photograph
from scripts.synthetic.documents.listings import listing
from scripts.synthetic.documents.tables import data_table
from scripts.synthetic.documents.text import Text
from scripts.synthetic.documents.theme import Theme, flow, region, side_by_side

_FILL = "flex: 1; min-height: 0; min-width: 0; display: flex; flex-direction: column"


class Sheet(NamedTuple):
    html: str
    size: tuple[float, float]  # In points.


def sheet(
    text: Text, inner: str, size: tuple[float, float], margin: float, shares: tuple[float, float] = (0.55, 0.65)
) -> Sheet:
    """Puts the content on paper, between a header and a footer. `shares` of the pages have each."""
    write, ends = text.write, []
    for label, share in zip(("page_header", "page_footer"), shares, strict=True):
        outside, inside = write.uniform(0.02, 0.08) * size[1], write.uniform(0.9, 3.5)
        sides = (f"{outside}pt", f"{inside}em") if label == "page_header" else (f"{inside}em", f"{outside}pt")
        ends.append(flow(text.margin(label) * write.maybe(share), f"padding: {sides[0]} 0 {sides[1]}"))
    style = f"width: {size[0]}pt; height: {size[1] - 1}pt; padding: 0 {margin}pt; {text.theme.css};"
    body = f"<div class=clip style='{_FILL}'>{inner}</div>"
    return Sheet(f'<div class=clip style="{style} display: flex; flex-direction: column">{body.join(ends)}</div>', size)


def _column(text: Text, width: float, is_opening: bool = False) -> str:
    """Fills the rest of the page's height. What does not fit is cut off between two lines."""
    write = text.write
    start = write.choices([text.continued(), text.heading(0), ""], [45, 15, 40])[0] * (not is_opening)
    inner = start + text.body(write.among(2, 5, 8, 10, 10), width)
    body = f"<div class=clip style='flex: 1; min-height: 8em; columns: 1; column-fill: auto; gap: 99em'>{inner}</div>"
    return flow(body + text.footnotes() * write.maybe(0.22), _FILL)


def _opening(text: Text) -> str:
    """Gives the title of a chapter or a paper."""
    write, size = text.write, text.write.triangular(1.1, 3.2, 1.6)
    look = f"text-align: {write.one_of('left|center')}; line-height: {write.uniform(1.05, 1.4)};"
    title_look = look + f"font-size: {size}em; margin: 0.3em 0 {write.uniform(0.4, 2)}em;"
    title_look += "font-weight: bold;" * write.maybe(0.6) + f"font-family: '{text.theme.other_family}'" * write.maybe(
        0.4
    )
    name = write.name(1, write.among(3, 6, 16), write.one_of("title|title|sentence|upper"))
    marked_up = f"<div style='height: {write.among(0, 0, write.uniform(0, 9))}em'></div>"
    if write.maybe(0.35):
        number = write.one_of("Chapter {}|CHAPTER {}|CHAPTER {}.|Part {}|{}").format(write.randint(1, 20))
        first = f"<div style='font-size: {write.triangular(0.55, 1.3, 1)}em; margin-bottom: {write.uniform(0, 1.5)}em'>"
        author = region("text", write.among(str, str.upper)(write.person()), f"{look} margin: 2em 0") * write.maybe(0.3)
        return marked_up + region("heading", f"{first}{number}</div>{name}", title_look) + author
    marked_up += region("heading", name, title_look)
    subtitle_look = f"{look} font-size: {write.uniform(1, 0.7 * size + 0.3)}em; margin-bottom: 1em;"
    subtitle_look += f"font-style: {write.among('normal', 'italic')}"
    marked_up += region("text", write.name(2, 12), subtitle_look) * write.maybe(0.2)
    if write.maybe(0.5):
        mark = write.one_of("||<sup>1</sup>|*")
        authors = ", ".join(write.person() + mark for _ in range(write.among(1, 2, 4, 8, 18)))
        weight = "font-weight: bold;" * write.maybe(0.3)
        marked_up += region("text", authors, f"{look} {weight} font-size: {write.uniform(1, 1.2)}em; margin: 0.6em 0")
        for said in [f"{write.name(2, 6, 'title')}, {write.name(1, 1)}", write.link(), write.date()][
            : write.randint(0, 3)
        ]:
            marked_up += region("text", said, look)
        marked_up += f"<div style='height: {write.uniform(1, 3)}em'></div>"
        if write.maybe(0.4):
            marked_up += region("heading", "Abstract", "font-weight: bold; text-align: center; margin: 0.5em")
            marked_up += text.paragraph(text.running(3, 6), False, "margin: 0 3em 2em; font-size: 0.92em")
    return marked_up


def _paper_size(theme: Theme) -> tuple[tuple[float, float], float]:
    size = theme.write.among((595, 842), (595, 842), (612, 792), (612, 792), (432, 648), (480, 690), (842, 595))
    return size, theme.write.uniform(0.05, 0.16) * size[0]


def _around_an_inset(text: Text, width: float) -> list[str]:
    """Gives two columns of prose, with a picture or a quotation set into their gutter."""
    write = text.write
    top, height, reach = write.uniform(3, 14), write.uniform(4, 16), write.uniform(0.2, 0.42) * width
    quotation = region(
        "text", write.sentence(3, 9), write.one_of("font-size: 1.2em; font-style: italic|font-variant: small-caps")
    )
    inner = photograph(write, height - 1) if height > 9 else quotation
    place = f"position: absolute; left: 50%; translate: -50%; top: {top + 1}em; width: {2 * reach - 1}em"
    columns = []
    for side in ("right", "left"):
        hole = f"<div style='float: {side}; height: {top}em; width: 1px'></div>"
        hole += f"<div style='float: {side}; clear: both; height: {height + 3}em; width: {reach}em'></div>"
        prose = "".join(text.paragraph() for _ in range(12))
        columns.append(
            flow(
                f"<div class=clip style='height: 100%; columns: 1; column-fill: auto; gap: 99em'>{hole}{prose}</div>",
                "flex: 1",
            )
        )
    return [*columns, flow(inner, f"{place}; text-align: center; line-height: 1.1")]


def _beside_the_text(text: Text) -> str:
    """Gives a narrow column of notes, or of pictures."""
    write, has_pictures = text.write, text.write.maybe(0.4)
    look = f"font-size: {write.uniform(0.7, 0.95)}em; line-height: 1.15; {write.one_of('||font-style: italic')}"
    notes = (
        text.illustration() if has_pictures else region("text", write.sentence(1, 14, write.one_of("|.")), look)
        for _ in range(write.randint(1, 3))
    )
    inner = "".join(f"<div style='margin-top: {write.uniform(1, 16)}em'>{note}</div>" for note in notes)
    return f"<div class=clip style='flex: {write.uniform(0.2, 0.35) * (1 + 2 * has_pictures)}'>{flow(inner)}</div>"


def article(theme: Theme, math: float = 0, code: float = 0) -> Sheet:
    write, text, (size, margin) = theme.write, Text(theme, math, code), _paper_size(theme)
    width, gutter = (size[0] - 2 * margin) / theme.size, write.triangular(0.8, 3.5, 1.5)
    count = min(write.among(1, 1, 1, 1, 2, 2, 2, 3), max(1, int(width / (30 if code else 20 if math else 14))))
    lead = _opening(text) * write.maybe(0.3)
    if count == 1 and write.maybe(0.1):
        parts = write.sample([_column(text, 0.7 * width), _beside_the_text(text)], 2)
        return sheet(text, side_by_side(parts, f"flex: 1; min-height: 8em; gap: {gutter}em"), size, margin)
    if count == 1:
        return sheet(text, _column(text, width, bool(lead)).replace(">", f">{lead}", 1), size, margin)
    wide = write.among(text.figure(), text.table(width), text.heading(0), text.paragraph(style="margin: 1em 0"))
    if write.maybe(0.25):
        inner = text.continued() * (not lead) + text.body(write.randint(1, 3), width / count)
        lead = flow(lead) + flow(inner, f"columns: {count}; gap: {gutter}em; margin-bottom: 1em") + flow(wide)
    else:
        lead = flow(lead + wide * write.maybe(0.25))
    are_headed = write.maybe(0.12)
    columns = [_column(text, width / count, are_headed) for _ in range(count)]
    columns = [column.replace(">", f">{text.heading(1) * are_headed}", 1) for column in columns]
    if count == 2 and write.maybe(0.12):
        columns = _around_an_inset(text, width / count)
    elif count == 2 and write.maybe(0.2):  # One is a sidebar.
        parts = (write.among(text.table(15), text.figure(), text.items(most=6), text.paragraph()) for _ in range(4))
        sidebar = flow("".join(text.heading(2) + part for part in parts))
        columns[0] = f"<div class=clip style='flex: 0.5; font-size: {write.uniform(0.7, 1)}em'>{sidebar}</div>"
        write.shuffle(columns)
    below = flow(wide) * (wide not in lead and write.maybe(0.12))
    return sheet(
        text,
        lead + side_by_side(columns, f"flex: 1; min-height: 8em; position: relative; gap: {gutter}em") + below,
        size,
        margin,
    )


def cover(theme: Theme) -> Sheet:
    write, text, (size, margin) = theme.write, Text(theme), _paper_size(theme)
    look = f"text-align: {write.one_of('left|center|center')}; line-height: 1.25;"

    def apart(inner: str) -> str:
        return f"<div style='margin-top: {write.uniform(1, 9)}em'>{inner}</div>"

    title_look = f"{look} font-size: {write.uniform(1.6, 3.6)}em; font-weight: {write.among(400, 700, 700)}"
    inner = logo(write) * write.maybe(0.5) + apart(
        region("heading", write.name(2, 12, write.one_of("title|upper")), title_look)
    )
    for _ in range(write.randint(1, 4)):
        said = write.among(
            [write.date()], [write.person()], [f"No. {write.code()}"], write.address(), [write.sentence()]
        )
        larger = f"{look} font-size: {write.among(1, write.uniform(1, 1.5))}em"
        inner += apart("".join(region("text", line, larger) for line in said))
    return sheet(text, flow(inner + apart(photograph(write, 12)) * write.maybe(0.3)), size, margin, (0.05, 0.3))


def paper(theme: Theme) -> Sheet:
    return article(theme, theme.write.uniform(0.25, 0.8))


def manual(theme: Theme) -> Sheet:
    """Text with many listings, or one long listing."""
    if theme.write.maybe(0.12):
        size, margin = _paper_size(theme)
        return sheet(Text(theme), flow(listing(theme, 50)), size, margin)
    return article(theme, code=theme.write.uniform(0.3, 0.9))


def notebook(theme: Theme) -> Sheet:
    """Notes on lined paper."""
    write, text, (size, margin) = theme.write, Text(theme), _paper_size(theme)
    theme.size, theme.leading, theme.align = write.uniform(11, 16), write.uniform(1.3, 2), "left"
    lines = f"<div style='height: {theme.leading}em; border-bottom: 0.5pt solid #999'></div>" * 50
    inner = f"<div class=clip style='position: absolute; inset: 0'>{lines}</div>"
    for _ in range(write.randint(6, 14)):
        place = f"margin-left: {write.among(0, write.uniform(0, 4))}em"
        inner += region("heading", f"{write.randint(1, 9)}. {write.name()}", "font-weight: bold") * write.maybe(0.15)
        inner += region("text", text.running(1, 2), f"text-indent: {theme.indent}em") * write.maybe(0.5)
        inner += "".join(region("text", write.sentence(3, 9), place) for _ in range(write.randint(0, 4)))
    return sheet(text, flow(inner, "position: relative; flex: 1"), size, margin, (0.2, 0.4))


def spread(theme: Theme) -> Sheet:
    theme.size *= 0.85
    text, margin = Text(theme), theme.write.uniform(15, 50)
    pages = [sheet(text, _column(text, 35), (420, 620), margin).html for _ in range(2)]
    return Sheet(side_by_side(pages, "width: 840pt"), (840, 620))


def tables(theme: Theme) -> Sheet:
    write, text, (size, margin) = theme.write, Text(theme), _paper_size(theme)
    width, inner = (size[0] - 2 * margin) / theme.size, ""
    for _ in range(write.randint(1, 4)):
        pair = side_by_side([flow(text.table(width / 2), "flex: 1") for _ in range(2)], "gap: 3em")
        before = text.body(write.randint(0, 1), width) + text.heading(write.randint(0, 2)) * write.maybe(0.3)
        inner += f"{before}</div>{pair}<div class=flow>" if write.maybe(0.1) else before + text.table(width)
    return sheet(text, flow(inner), size, margin)


def _glossary(text: Text, share: float) -> str:
    """Plain terms beside their definitions, read row by row."""
    write, rows = text.write, ""
    most, space = write.among(1, 2, 4), write.uniform(0.3, 1.6)
    for _ in range(write.randint(2, 9)):
        term = region("text", write.name(1, 3), f"flex: {share}")
        meaning = region("text", text.running(1, most), f"flex: 1; text-align: {text.theme.align}")
        rows += side_by_side([term, meaning], f"gap: 2em; margin-bottom: {space}em")
    return flow(rows)


def side_headings(theme: Theme) -> Sheet:
    write, text, (size, margin) = theme.write, Text(theme), _paper_size(theme)
    share, level, inner = write.uniform(0.25, 0.7), write.randint(0, 2), flow(_opening(text) * write.maybe(0.3))
    if write.maybe(0.2):
        return sheet(text, inner + _glossary(text, share), size, margin)
    has_pictures = write.maybe(0.25)
    for _ in range(write.randint(1, 6)):
        heading = text.heading(level).replace("break-after", "margin-top: 0; break-after")
        body = text.paragraph(is_indented=False) + text.body(write.randint(0, 2), 25)
        side, body = (photograph(write, 5), heading + body) if has_pictures else (heading, body)
        inner += side_by_side([flow(side, f"flex: {share}"), flow(body, "flex: 1")], "gap: 2em; margin-bottom: 1.2em")
    return sheet(text, inner, size, margin)


def contents(theme: Theme) -> Sheet:
    """A table of contents, or an index. Each entry is a line of text."""
    write, text, (size, margin) = theme.write, Text(theme), _paper_size(theme)
    title = region("heading", write.one_of("Contents|Table of Contents|CONTENTS|Index"), theme.headings[0].css)
    title *= write.maybe(0.75)
    if write.maybe(0.2):
        pages = (", ".join(write.count() for _ in range(write.randint(0, 3))) for _ in range(write.randint(20, 150)))
        entries = "".join(region("text", f"{write.name(1, 3, 'lower')}, {listed}".rstrip(", ")) for listed in pages)
        return sheet(text, flow(title) + flow(entries, f"columns: {write.randint(2, 3)}"), size, margin)
    numbering, page, entries = (
        write.one_of("||{}.|{}.{}|Section {}.{}:|Chapter {}|Figure {}."),
        write.randint(1, 90),
        "",
    )
    leader = "<div style='flex: 1; margin: 0.3em; border-bottom: 1pt dotted'></div>" * write.maybe(0.5)
    bold, space, case = write.among(0, 0.25, 1), write.uniform(0, 0.9), write.one_of("title|sentence|upper")
    has_main_pages = bold == 1 or write.maybe(0.65)
    main_look = write.one_of(
        "font-weight: bold|font-weight: bold|font-size: 1.15em|font-size: 1.2em; font-weight: bold"
    )
    for index in range(write.randint(6, 45)):
        is_main, page = write.maybe(bold), page + write.randint(0, 9)
        number = f"<span style='margin-right: {space * 1.5}em'>{numbering.format(index // 3 + 1, index % 3 + 1)}</span>"
        parts = [f"<div>{number} {write.name(1, write.among(3, 6, 10), case)}</div>"]
        parts += [leader, f"<div>{page}</div>"] * (not is_main or has_main_pages)
        look = f"margin-top: {space + 0.5}em; {main_look}" if is_main else f"margin: {space}em 0 0 {bold * 4}em"
        entries += region("text", side_by_side(parts, "align-items: end"), look)
    return sheet(text, flow(title + entries), size, margin)


def news(theme: Theme) -> Sheet:
    """Articles in short, narrow columns."""
    write, text = theme.write, Text(theme)
    theme.size, theme.leading = write.uniform(7, 11), write.uniform(1.05, 1.3)
    theme.align, theme.spacing, theme.indent = write.among("left", *["justify"] * 3), 0, 1
    size, gutter = write.among((595, 842), (700, 560), (842, 595)), write.triangular(0.65, 1.8, 0.9)
    count, rule = max(2, round((size[0] - 60) / theme.size / write.uniform(13, 20))), write.among("none", "0.5pt solid")

    def story(columns: int) -> str:
        look = f"font-size: {write.uniform(1.2, 1.5 + columns / 2)}em; font-weight: bold; line-height: 1.1;"
        head = region(
            "heading", write.name(2, 8), f"{look} margin: 0.4em 0 0.25em; text-align: {write.one_of('left|center')}"
        )
        body = region("text", f"By {write.person()}", "font-weight: bold; margin-bottom: 0.4em") * write.maybe(0.25)
        parts = [text.paragraph(text.running(1, 3), index > 0) for index in range(write.randint(1, 2 * columns))]
        if write.maybe(0.25):
            parts.insert(write.randrange(len(parts)), write.among(text.heading(2), photograph(write, 7)))
        body += "".join(parts)
        top = f"border-top: {rule}; margin-top: {write.uniform(0.3, 1)}em"
        if columns == 1:
            return f"<div style='{top}'>{head}{body}</div>"
        head += photograph(write, write.uniform(6, 14)) * write.maybe(0.15)
        return flow(head, top) + flow(body, f"columns: {columns}; gap: {gutter}em; orphans: 1; widows: 1")

    inner = flow(region("heading", write.name(2, 3, "title"), "font-size: 3.5em; text-align: center")) * write.maybe(
        0.4
    )
    for _ in range(write.randint(2, 4)):
        widths = write.among([count], *([left, count - left] for left in range(1, count)))
        stacks = ["".join(story(width) for _ in range(write.randint(1, 2))) for width in widths]
        parts = [flow(stack, f"flex: {width}; min-width: 0") for stack, width in zip(stacks, widths, strict=True)]
        divider = f"<div style='border-left: {rule}; margin: 0 {gutter / 2}em'></div>"
        inner += side_by_side([divider.join(parts)])
    return sheet(text, inner, size, 30, (0.4, 0.3))


def _cards(text: Text, count: int) -> str:
    """Boxes side by side, each with a title and a little text."""
    write, is_figures = text.write, text.write.maybe(0.15)
    box = write.one_of("|||background: #dde; padding: 0.8em|border: 0.8pt solid; padding: 0.8em")
    style = f"flex: 1; min-width: 0; text-align: {write.one_of('left|left|center')}; {box}"
    look = f"font-size: {write.uniform(1.15, 1.5) if write.maybe(0.7) else 1}em; margin-bottom: {write.random()}em;"
    look += "font-weight: bold;" * (write.maybe(0.6) or "size: 1em" in look) + "background: #ccd" * write.maybe(0.15)
    has_title, has_picture, is_listed, cards = write.maybe(0.85), write.among(0, 0, 0, 1, 2), write.maybe(0.3), []
    stacked, end = write.among(1, 1, 1, 2, 3) if has_title else 1, write.one_of(".|.|")
    for _ in range(count):
        if is_figures:
            inner = region("text", write.among(write.count, write.percent)(), "font-size: 2.2em; font-weight: bold")
            cards.append(flow(inner + region("text", write.name(2, 5, "lower")), style))
            continue
        inner = photograph(write, 4) * (has_picture == 1)
        for _ in range(stacked):
            inner += region("heading", write.name(1, 4), look) * has_title
            inner += region("text", write.sentence(2, 22, end), "margin-bottom: 1em") * (
                not is_listed or write.maybe(0.3)
            )
            inner += text.items(most=7) * is_listed
        cards.append(flow(inner + chart(write, 7) * (has_picture == 2), style))
    return side_by_side(cards, f"gap: {write.uniform(1, 4)}em; margin: {write.uniform(0.7, 2)}em 0")


def cards(theme: Theme) -> Sheet:
    """A slide, or a leaflet."""
    write, text = theme.write, Text(theme)
    size = write.among((720, 405), (720, 405), (720, 540), (595, 842), (842, 595))
    theme.size, theme.align, theme.indent = write.uniform(9, 18), "left", 0
    theme.leading, theme.spacing = min(theme.leading, 1.5), write.uniform(0.3, 1)
    look = f"text-align: {write.one_of('left|left|center')}; line-height: 1.2;"
    inner = region("text", write.name(2, 5), look) * write.maybe(0.15)
    title_look = f"font-size: {write.triangular(1, 2.6, 1.4)}em; margin-bottom: {write.uniform(0.3, 1.5)}em;"
    inner += region(
        "heading", write.name(1, write.among(4, 14)), look + title_look + "font-weight: bold" * write.maybe(0.6)
    )
    inner = flow(inner + region("text", write.sentence(4, 16), look) * write.maybe(0.2))
    for _ in range(write.randint(1, 2 + (size[1] > 600))):
        picture = write.among(photograph, chart)(write, write.uniform(6, 14))
        halves = [flow(text.items(most=12), "flex: 1"), flow(write.among(picture, text.items(most=8)), "flex: 1")]
        alone = write.among(text.items(most=14), text.items(most=14), data_table(theme, 40), picture)
        alone = (
            region("text", write.sentence(2, 12, ""), f"margin: {write.uniform(0, 6)}em 2em")
            if write.maybe(0.15)
            else alone
        )
        pair = side_by_side(write.sample(halves, 2), "gap: 2em; margin: 1em 0")
        inner += write.among(_cards(text, write.randint(2, 4)), _cards(text, 3), pair, flow(alone))
    return sheet(text, inner, size, write.uniform(20, 60), (0.03, 0.5))
