"""The regions of running text: paragraphs, headings, lists, captions, notes and margins."""

from scripts.synthetic.documents.figures import chart, diagram, logo, photograph
from scripts.synthetic.documents.formulas import display_formula, inline_formula
from scripts.synthetic.documents.listings import algorithm, inline_code, listing
from scripts.synthetic.documents.tables import data_table
from scripts.synthetic.documents.theme import Theme, flow, region, side_by_side

_MARKERS = "•|•|•|●|–|-|▪|{n}.|{n}.|{n}.|{n})|({n})|{a}.|{a})|({a})|[{n}]|☐|☒|<b>{n}.</b>|➢|o|*"


class Text:
    """Writes the regions of one page. `math` and `code` are the shares of them that are formulas and listings."""

    def __init__(self, theme: Theme, math: float = 0, code: float = 0) -> None:
        self.theme, self.write, self.math, self.code = theme, theme.write, math, code
        write = theme.write
        self.bold_starts, self.longest = write.among(0, 0, 0, 0.1, 0.6), write.among(2, 4, 6, 9)
        self.formula_look = write.maybe(0.6), write.among(None, None, None, write.uniform(0, 4))
        self.caption_align = write.one_of("left|justify|center")
        self.caption_look = write.one_of("|||font-style: italic|font-weight: bold")

    def running(self, fewest: int, most: int) -> str:
        write, words = self.write, self.write.sentences(fewest, most).split()
        for index, word in enumerate(words):
            if self.math and write.maybe(0.12 * self.math):
                words[index] = f"{inline_formula(write)} {word}"
            elif index and write.maybe(0.08 * self.code):
                words[index] = f"{inline_code(self.theme)} {word}"
            elif word[-1] == "." and write.maybe(0.04):
                words[index] += f"<sup>{write.randint(1, 60)}</sup>"
        words[0] = "“" * write.maybe(0.04) + words[0]
        if write.maybe(0.15):
            first, tag = write.randrange(len(words)), write.among("b", "i", "i", "u")
            last = min(len(words) - 1, first + write.randint(0, 12))
            words[first], words[last] = f"<{tag}>{words[first]}", f"{words[last]}</{tag}>"
        return self._bold_start() * write.maybe(self.bold_starts) + " ".join(words)

    def _bold_start(self) -> str:
        return f"<b>{self.write.name(1, self.write.among(3, 3, 9))}{self.write.one_of('.|.|:')}</b> "

    def paragraph(self, inner: str = "", is_indented: bool = True, style: str = "") -> str:
        theme = self.theme
        look = f"text-align: {theme.align}; text-indent: {theme.indent * is_indented}em; margin: 0 0 {theme.spacing}em;"
        return region("text", inner or self.running(1, self.longest), look + style)

    def continued(self) -> str:
        """Gives the end of a paragraph that began before."""
        return self.paragraph(
            f"{self.write.noun()} {' '.join(self.write.words(4))}. {self.running(1, self.longest)}", False
        )

    def heading(self, level: int) -> str:
        write, style = self.write, self.theme.headings[level]
        number = style.number.format(*(write.randint(1, 9) for _ in range(3)))
        name = write.name(1, write.among(1, 2, 3, 4, 5, 6, 8, 12, 22), style.case)
        if write.maybe(0.08):
            name = write.among("{}: {}", "{} – {}", "{} ({})").format(name, write.name(1, 4, style.case))
        if style.stands_out and write.maybe(0.08):  # It is a question, or a statement.
            name = write.sentence(6, 30, write.one_of("?|?|."))
        name = write.year() if write.maybe(0.015) else name
        name += f" {inline_code(self.theme)}" * write.maybe(0.3 * self.code)
        if write.maybe(0.05):
            division = f"{write.one_of('PART|Chapter|Article|SCHEDULE')} {write.count()}"
            name, number = f"{division}<div style='margin-top: {write.among(0, write.random())}em'>{name}</div>", ""
        elif not number and write.maybe(0.08):
            number = (
                f"{write.one_of('Step|Activity|Part|Section|Article|Exercise')} {write.count()}{write.one_of('.|:')}"
            )
        gap = f"<span style='margin-right: {write.among(0, 0.5, 0.8, 2)}em'>{number}</span> " * bool(number)
        end = (style.end or "?" * write.maybe(0.07)) * (name[-1] not in "?.")
        return region("heading", gap + name + end, style.css)

    def items(self, depth: int = 0, most: int = 0) -> str:
        write, theme = self.write, self.theme
        marker, first, most = (
            write.one_of(_MARKERS),
            write.among(1, 1, write.randint(2, 40)),
            most or write.among(3, 6, 14, 30, 70),
        )
        hang, indent = write.uniform(0.9, 3) + 0.6 * ("{" in marker), write.among(0, write.uniform(0, 3))
        space, end = write.among(0, 0.2, theme.spacing), write.one_of(".|.|;||" if most < 20 else ".")
        hangs, is_named, is_lower, marked_up = write.maybe(0.85), write.maybe(0.15), write.maybe(0.2), ""
        for number in range(first, first + write.randint(1, 7)):
            sign, said = marker.format(n=number, a=chr(96 + number)), write.sentence(1 + most // 5, most, end)
            said = self._bold_start() + said if is_named else said[0].lower() + said[1:] if is_lower else said
            inner = f"<span style='display: inline-block; min-width: {hang}em; text-indent: 0'>{sign}&nbsp;</span>"
            look = f"margin: 0 0 {space}em {indent + 2 * depth + hang * hangs}em; text-indent: -{hang * hangs}em;"
            marked_up += region("list_item", inner + said, f"{look} text-align: {theme.align}")
            marked_up += self.items(depth + 1) if depth < 2 and write.maybe(0.08) else ""
        above = write.among(0, theme.spacing) * (not depth)
        return f"<div style='margin: {above}em 0 {theme.spacing}em'>{marked_up}</div>"

    def references(self) -> str:
        write, style = (
            self.write,
            f"padding-left: 1.5em; text-indent: -1.5em; margin-bottom: {self.theme.spacing / 2}em;",
        )
        style += f"font-size: {write.among(1, self.theme.small)}em"
        return "".join(
            region("text", f"{write.person()} ({write.year()}). {write.sentence()} <i>{write.name()}</i>, 4–19.", style)
            for _ in range(write.randint(3, 12))
        )

    def entries(self) -> str:
        """A glossary, a chronology or a list of posts."""
        write, hang = self.write, self.write.uniform(4, 9)
        term, space = write.among(write.year, write.date, write.code, write.noun), write.among(0, 0.4, 0.8)
        if write.maybe(0.3):
            posts = (side_by_side([f"<b>{write.name(2, 6)}</b>", f"<div>{write.date()}</div>"]) for _ in range(3))
            return "".join(region("text", post, "margin-top: 0.7em") + self.items(most=14) for post in posts)
        return "".join(
            region(
                "text",
                side_by_side(
                    [f"<div style='min-width: {hang}em'>{term()}</div>", f"<div style='flex: 1'>{said}</div>"],
                    "gap: 1em",
                ),
                f"margin-bottom: {space}em; text-align: {self.theme.align}",
            )
            for said in (write.sentence(2, 35) for _ in range(write.randint(3, 10)))
        )

    def verse(self) -> str:
        write, style = self.write, self.write.one_of("|margin-left: 3em|text-align: center")
        lines = (write.sentence(3, 8, write.one_of("||,|,|.|;")) for _ in range(write.randint(2, 10)))
        return f"<div style='margin: 1em 0'>{''.join(region('text', line, style) for line in lines)}</div>"

    def caption(self, word: str) -> str:
        write = self.write
        number = f"{word} {write.randint(1, 20)}{write.one_of('|||.1|-2')}{write.one_of('.|:|:|')}"
        said = write.among(write.name(2, 9), write.sentence(4, 14), write.sentences(1, 3))
        hanging = side_by_side(
            ["<div style='flex: none'>{}</div>", "<div style='flex: 1; text-align: left'>{}</div>"], "gap: 1.3em"
        )
        inner = write.among("{} {}", "{} {}", "<b>{}</b> {}", "<b>{}</b><br>{}", hanging).format(number, said)
        size = self.theme.small if write.maybe(0.9) else 1.25
        look = f"font-size: {size}em; text-align: {self.caption_align}; margin: {write.uniform(0.2, 1)}em 0;"
        return region("caption", inner, f"{look} line-height: 1.25; {self.caption_look}")

    def _captioned(self, inner: str, word: str, is_above: bool) -> str:
        write, caption = self.write, self.caption(word) * self.write.maybe(0.7)
        note = f"{write.one_of('Source:|Note:|Notes.|*|<sup>a</sup>')} {write.sentence(2, write.among(6, 30))}"
        label = "text" if note[0].isalpha() else "footnote"
        inner += region(label, note, f"font-size: {0.9 * self.theme.small}em; margin-top: 0.4em") * write.maybe(0.25)
        if is_above and write.maybe(0.3):  # It is a unit, or a title with no number.
            look = write.one_of("|text-align: center|text-align: center; font-style: italic|text-align: right")
            look += "; font-weight: bold; font-size: 0.85em" * (not caption and write.maybe(0.5))
            caption += region(
                "text", write.among("[{}]", "({})", "{}").format(write.name(2, 12)), f"{look}; margin: 0.3em 0"
            )
        inner = caption + inner if is_above else inner + caption
        frame = "border: 0.6pt solid; padding: 0.3em;" * write.maybe(0.1)
        return f"<div style='margin: {write.uniform(0.6, 2)}em 0; {frame} break-inside: avoid'>{inner}</div>"

    def table(self, width: float) -> str:
        return self._captioned(data_table(self.theme, width), self.write.one_of("Table|TABLE"), self.write.maybe(0.7))

    def illustration(self) -> str:
        """Gives a photograph with a caption that has no number."""
        write = self.write
        look = f"font-size: {min(0.9, self.theme.small)}em; text-align: {self.caption_align}; {self.caption_look};"
        said = region("caption", write.sentence(3, 25, write.one_of(".|")), f"{look} margin-top: 0.4em")
        return f"<div style='margin: 1em 0; break-inside: avoid'>{photograph(write, write.uniform(6, 16))}{said}</div>"

    def figure(self) -> str:
        write = self.write
        drawn = write.among(photograph, photograph, chart, chart, diagram)(write, write.uniform(5, 18))
        if write.maybe(0.1):
            return self.illustration()
        if write.maybe(0.12):
            parts = [
                flow(drawn, "flex: 2.5"),
                flow(self.caption("Figure"), f"flex: 1; align-self: {write.one_of('start|end')}"),
            ]
            return side_by_side(write.sample(parts, 2), "gap: 1.2em; margin: 1em 0; break-inside: avoid")
        if write.maybe(0.12):
            names = (write.among(f"({letter})", f"({letter}) {write.name()}") for letter in "ab")
            parts = [
                write.among(photograph, chart)(write, 8) + region("text", name, "text-align: center") for name in names
            ]
            drawn = side_by_side([flow(part, "flex: 1; min-width: 0") for part in parts], "gap: 1.5em")
        drawn = f"<div style='width: {write.among(100, write.uniform(50, 100))}%; margin: auto'>{drawn}</div>"
        return self._captioned(drawn, write.one_of("Figure|Figure|Fig.|FIGURE"), write.maybe(0.25))

    def lead_in(self) -> str:
        """Gives a line that leads to a listing, a list or a table, and is no heading."""
        said = self.write.sentence(2, self.write.among(5, 9, 14), self.write.one_of(":|:|:|"))
        return self.paragraph(said if self.write.maybe(0.85) else said.lower(), self.write.maybe(0.3))

    def listing(self) -> str:
        return self.lead_in() * self.write.maybe(0.6) + listing(self.theme)

    def _unusual_paragraph(self) -> str:
        write = self.write
        if write.maybe(0.3):  # It stands out, and is no heading.
            look = write.one_of("font-weight: bold|font-style: italic|font-weight: bold; text-align: center")
            return self.paragraph(write.sentence(6, 30, write.one_of(".|.|!")), False, f"{look}; margin: 0.7em 0")
        if write.maybe(0.45):
            keywords = f"<b>{write.name(1, 1)}:</b> " + ", ".join(write.name(1, 2) for _ in range(write.randint(2, 5)))
            return self.paragraph(write.among(write.sentence(2, 8), write.link(), f"Date: {write.date()}", keywords))
        if write.maybe(0.25):  # It is small print, and no footnote.
            small = f"font-size: {write.uniform(0.7, 0.9)}em; margin: 0.8em 0"
            return f"<div style='{small}'>{write.among(self.paragraph, self.items)()}</div>" + self.paragraph()
        if write.maybe(0.15):
            return region("text", "* * *", "text-align: center; margin: 1em; font-size: 1.3em")
        if write.maybe(0.2):
            return self.paragraph(self.running(1, 2), False, "font-size: 1.25em; margin: 0.7em 0")
        look = write.one_of(
            "margin: 0.7em 2em; font-size: 0.92em|font-style: italic|border: 0.6pt solid; padding: 0.6em"
        )
        return self.paragraph(is_indented=False, style=look)

    def body(self, count: int, width: float) -> str:
        """Gives so many regions or runs of them, for a column of this width in ems."""
        write, marked_up = self.write, ""
        headings, lists, floats = write.among(0, 0.1, 0.2, 0.45), write.among(0, 0.1, 0.35), write.among(0, 0.1, 0.3)
        for _ in range(count):
            has_heading = write.maybe(headings)
            if has_heading:
                marked_up += "".join(
                    map(self.heading, write.among([0], [0], [1], [1], [1], [2], [2], [0, 1], [1, 2], [0, 1, 2]))
                )
            if write.maybe(self.code):
                marked_up += self.paragraph(self.running(1, 2)) * write.maybe(0.4) + self.listing()
            elif write.maybe(self.math / 12):
                marked_up += algorithm(self.theme)
            elif write.maybe(self.math):
                marked_up += self.paragraph(self.running(1, 2).rstrip(".") + write.one_of("||:|,"), not has_heading)
                for _ in range(write.randint(1, 3)):
                    marked_up += display_formula(self.theme, *self.formula_look)
                    after = write.one_of("where|and|with|Then|so that") + " " + self.running(1, 1) * write.maybe(0.85)
                    marked_up += self.paragraph(after, False) * (write.maybe(0.8) or not self.formula_look[0])
            elif width > 30 and write.maybe(lists / 6):
                marked_up += flow(self.items(2, 4), f"columns: {write.randint(2, 3)}; margin: 0.5em 0")
            elif write.maybe(lists):
                marked_up += self.lead_in() * write.maybe(0.6) + self.items()
            elif write.maybe(floats):
                marked_up += self.lead_in() * write.maybe(0.2)
                marked_up += self.table(width) if write.maybe(0.6) else self.figure()
            elif write.maybe(0.16):
                rare = self.listing, self.listing, self.references, self.entries, self.verse
                marked_up += write.among(*[self._unusual_paragraph] * 9, *rare)()
            elif width > 35 and write.maybe(0.04):
                inset = self.figure() if write.maybe(0.7) else self.table(16)
                marked_up += flow(inset, f"float: {write.one_of('left|right')}; width: 40%; margin: 0 1em")
                marked_up += self.paragraph(self.running(6, 10)) + "<div style='clear: both'></div>"
            else:
                marked_up += self.paragraph(is_indented=not has_heading or write.maybe(0.3))
        return marked_up

    def footnotes(self) -> str:
        write, first = self.write, self.write.randint(1, 90)
        mark = write.one_of("<sup>{}</sup>|<sup>{}</sup> |{}. |{} |<span style='margin-right: 1.5em'>{}</span> |* ")
        look = (
            write.one_of(
                "|text-indent: 1em|padding-left: 2.5em; text-indent: -2.5em|padding-left: 1em; text-indent: -1em"
            )
            + f"; text-align: {self.theme.align}"
        )
        count = write.randint(1, write.among(4, 4, 9))
        said = [write.among(write.sentences(1, 3), write.sentence(2, 12), write.link()) for _ in range(count)]
        notes = [region("footnote", mark.format(first + index) + text, look) for index, text in enumerate(said)]
        rule = f"<div style='border-top: 0.5pt solid; width: {write.among(15, 35, 100)}%; margin-bottom: 0.4em'></div>"
        notes[:0] = [rule] * write.maybe(0.7) + [
            region("footnote", write.among(str, str.lower)(write.sentences(1, 3)), f"{look}; text-indent: 0")
        ] * write.maybe(0.15)
        style = f"font-size: {write.uniform(0.7, 0.9)}em; line-height: 1.2; padding-top: 1.2em"
        style += "; overflow-wrap: anywhere"
        return f"<div style='{style}'>{''.join(notes)}</div>"

    def margin(self, label: str) -> str:
        write = self.write
        number = write.one_of("{}|{}|{}|{}|Page {}|- {} -|Page {} of 120|xiv").format(write.count())
        title = write.name(1, write.among(3, 8), write.one_of("title|upper|sentence"))
        parts = write.among(
            [number],
            [title, number],
            [number, title],
            [title],
            [title, write.value()],
            [f"{number} | {title}"],
            [f"{title} | {number}"],
        )
        parts = [number] if label == "page_footer" and write.maybe(0.45) else parts
        place = write.one_of("space-between|space-between|center|start|end")
        if len(parts) == 2 and write.maybe(0.3):  # The title is in the middle.
            parts, place = ["", *parts] if parts[0] is title else [*parts, ""], "space-between"
        inner = side_by_side([f"<div>{part}</div>" for part in parts], f"justify-content: {place}; gap: 1.2em")
        look = f"font-size: {write.among(1, write.uniform(0.65, 1), write.uniform(0.65, 1.3))}em; line-height: 1.2;"
        look += write.one_of("||||font-style: italic|font-weight: bold") + ";"
        look += f"border-{'bottom' if label == 'page_header' else 'top'}: 0.5pt solid" * write.maybe(0.25)
        small_print = region(label, write.sentence(5, 30), "font-size: 0.7em; text-align: center; line-height: 1.2")
        if label == "page_header" and write.maybe(0.12):
            return side_by_side([logo(write) for _ in range(write.randint(1, 2))])
        second_line = region(
            label, write.among(write.link(), write.name(2, 7)), f"{look}; border: none; text-align: {place}"
        )
        small_print = second_line if write.maybe(0.6) else small_print
        return "".join(write.sample([small_print * write.maybe(0.22), region(label, inner, look)], 2))
