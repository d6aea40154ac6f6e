"""Sets a page with Typst, which draws whole runs of glyphs, kerned, as TeX does. It needs no other program."""

import json
from itertools import count

import typst

from scripts.synthetic.content import Content, Region, Typeset, Word
from scripts.synthetic.fonts import FOLDER, Font

# `word` marks two corners of its body, whose places are then asked for.
_PREAMBLE = """
#let corner(side, number) = place(side, context [#metadata((number, here().position())) <corner>])
#let word(number, body) = box({ body; corner(top + left, number); corner(bottom + right, number) })
#let covered(body) = box(fill: black, text(fill: rgb("#222"), body))
#let balanced(count, gutter, body) = if count == 1 { body } else {
  layout(room => {
    let height = measure(body, width: (room.width - (count - 1) * gutter.to-absolute()) / count).height
    block(height: height / count + 6em, columns(count, gutter: gutter, body))
  })
}
#let struck = strike
#let underlined = underline
#set par(leading: 0.2em, spacing: 0.9em)
#show math.equation: set text(top-edge: "bounds", bottom-edge: "bounds")
"""
_RULES = {"none": "none", "rows": "(bottom: 0.5pt)", "grid": "0.5pt"}


def typeset_with_typst(content: Content, font: Font, size: float) -> Typeset:
    numbers = dict(zip(content.words, count(), strict=False))
    header, lead, body, footer = (
        "\n".join(_region(region, numbers) for region in regions)
        for regions in (content.header, content.lead, content.body, content.footer)
    )
    width, height = content.paper
    source = f"""
        #set document(date: none)
        #set text(font: "{font.family}", size: {size}pt, top-edge: 0.85em, bottom-edge: -0.25em)
        #set page(width: {width}pt, height: {height}pt, margin: (x: 56pt, y: 64pt))
        #set page(header: [{header}], footer: [{footer}])
        {lead}
        #balanced({content.columns}, {content.gutter}em)[{body}]
    """
    return compiled(source, content.words, font)


def compiled(source: str, words: list[Word], font: Font) -> Typeset:
    """Takes source that calls `word` with each word's index."""
    source = _PREAMBLE + source
    fonts = {"font_paths": [FOLDER] * bool(font.files), "ignore_system_fonts": True}
    corners: dict[int, list[float]] = {}
    for number, place in json.loads(typst.query(source.encode(), "<corner>", field="value", **fonts)):
        corners.setdefault(number, []).extend(float(place[axis].removesuffix("pt")) for axis in "xy")
    boxes = {word: tuple(corners[number]) for number, word in enumerate(words)}
    # Tags would give the layout away.
    return Typeset(typst.compile(source.encode(), pdf_tags=False, **fonts), boxes)


def _region(region: Region, numbers: dict[Word, int]) -> str:
    def spelt(words: list[Word]) -> str:
        return "[" + " ".join(f"#word({numbers[word]}, {_body(word, region)})" for word in words) + "]"

    if len(region.rows[0]) == 1:
        hanging = "0.7em" if region.label == "list_item" else "0em"
        is_justified = str(region.align == "justify").lower()
        inner = f"par(justify: {is_justified}, hanging-indent: {hanging}, {spelt(region.words)})"
    else:
        width = len(region.rows[0])
        sides = ", ".join("right" if region.is_numeric(column) else "left" for column in range(width))
        cells = ", ".join(
            f"strong({spelt(cell)})" if region.label == "table" and row is region.rows[0] else spelt(cell)
            for row in region.rows
            for cell in row
        )
        inner = f"table(columns: (1fr,) * {width}, align: ({sides}), stroke: {_RULES[region.rules]}, {cells})"
    side, weight = region.align.replace("justify", "left"), "bold" if region.bold else "regular"
    is_sticky = str(region.label == "heading").lower()
    return (
        f'#block(width: 100%, sticky: {is_sticky}, align({side}, text({region.size}em, weight: "{weight}", {inner})))'
    )


def _body(word: Word, region: Region) -> str:
    if region.label == "formula":
        return f"$display({region.typst_math})$"
    body = f"text({json.dumps(word.text, ensure_ascii=False)})"
    return f"{word.effect}({body})" if word.effect else body
