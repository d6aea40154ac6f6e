"""The kinds of page. Each is a function from a `Writer` to a `Content`, and a new kind of fault is one more."""

from collections.abc import Callable

from ocrmill.ocr import Label
from scripts.synthetic.content import SLIDE, Content, Effect, Region, Word, words
from scripts.synthetic.vocabulary import LANGUAGES, Writer

Kind = Callable[[Writer], Content]
KINDS: dict[str, Kind] = {}

# Each is LaTeX, and the same for Typst. The letters A and B stand for digits.
_FORMULAS = [
    (r"y = \frac{A x + B}{x^2 - 1}", "y = (A x + B) / (x^2 - 1)"),
    (r"s = \sum_{i=1}^{n} A x_i^{B}", "s = sum_(i=1)^n A x_i^B"),
    (r"r = \sqrt{A \alpha + B \beta}", "r = sqrt(A alpha + B beta)"),
    (r"\int_0^{A} e^{-B t} d t \leq 1", "integral_0^A e^(-B t) d t <= 1"),
]


def kind(make: Kind) -> Kind:
    KINDS[make.__name__] = make
    return make


def text(label: Label, said: str, **look: object) -> Region:
    return Region(label, [[words(said)]], **look)


def grid(label: Label, rows: list[list[str]], **look: object) -> Region:
    return Region(label, [[words(cell) for cell in row] for row in rows], **look)


def _title(write: Writer) -> Region:
    return text("title", write.title(), size=1.9, bold=True, align=write.one_of("left|center"))


def _sections(write: Writer, count: int, most_paragraphs: int = 2) -> list[Region]:
    regions, align = [], write.one_of("left|justify")
    for number in range(1, count + 1):
        regions.append(text("heading", f"{number} {write.title()}", size=1.25, bold=True))
        paragraphs = write.chance.randint(1, most_paragraphs)
        regions += [text("text", write.paragraph(), align=align) for _ in range(paragraphs)]
    return regions


def _with_margins(write: Writer, content: Content) -> Content:
    content.header = [text("page_header", write.one_of(write.language.subjects), size=0.8)]
    content.footer = [text("page_footer", str(write.chance.randint(2, 400)), size=0.8, align="center")]
    return content


def _with_effect(write: Writer, effect: Effect) -> Content:
    """Gives the effect to a few words in a row, in each paragraph."""
    content = Content(_sections(write, 3))
    for region in (region for region in content.body if region.label == "text"):
        first = write.chance.randrange(len(region.words) - 3)
        for word in region.words[first : first + write.chance.randint(1, 3)]:
            word.effect = effect
    return content


@kind
def prose(write: Writer) -> Content:
    items = [text("list_item", f"• {write.sentence()}") for _ in range(3)]
    return _with_margins(write, Content([*_sections(write, 3), *items], [_title(write)]))


@kind
def columns(write: Writer) -> Content:
    count = write.chance.randint(2, 3)
    return _with_margins(write, Content(_sections(write, 5), [_title(write)], columns=count, type_scale=0.9))


@kind
def table(write: Writer) -> Content:
    years = range(first := write.chance.randint(1990, 2030), first + write.chance.randint(2, 4))
    rows = [[write.language.columns.split("|")[0], *map(str, years)]]
    for name in write.some_of(write.language.goods, write.chance.randint(4, 7)):
        rows.append([name, *(write.amount(may_be_negative=True) for _ in years)])
    figures = grid("table", rows, rules=write.one_of("none|rows|grid"))
    return Content([*_sections(write, 1), figures, text("text", write.paragraph())])


@kind
def invoice(write: Writer) -> Content:
    language, heads = write.language, write.language.columns.split("|")
    parties = grid("text", [[write.one_of(language.names), write.date()], [write.title(), write.code()]])
    goods = write.some_of(language.goods, write.chance.randint(2, 6))
    rows = [[name, str(write.chance.randint(1, 12)), write.amount(), write.amount()] for name in goods]
    total = text("text", f"{heads[-1]}: {write.amount()} {write.one_of('€|EUR|CHF|£')}", bold=True, align="right")
    items = grid("table", [heads, *rows], rules=write.one_of("none|rows|grid"))
    return Content([parties, items, total, text("text", write.sentence(), size=0.85)], [_title(write)])


@kind
def form(write: Writer) -> Content:
    values = [write.date, write.code, write.amount, lambda: write.one_of(write.language.names)]
    fields = [grid("text", [[f"{name}:", write.chance.choice(values)()]]) for name in write.language.fields.split("|")]
    for field in fields if write.chance.random() < 0.5 else ():
        for word in field.rows[0][1]:
            word.effect = "underlined"
    return Content([*fields, text("text", write.paragraph(1, 2), size=0.85)], [_title(write)])


@kind
def slide(write: Writer) -> Content:
    items = [text("list_item", f"• {write.sentence()}") for _ in range(write.chance.randint(2, 4))]
    return Content(items, [text("title", write.title(), size=1.6, bold=True)], paper=SLIDE, type_scale=1.7)


@kind
def formulas(write: Writer) -> Content:
    body = _sections(write, 1, most_paragraphs=1)
    for spellings in write.chance.sample(_FORMULAS, 3):
        digits = str.maketrans("AB", "".join(write.chance.sample("23456789", 2)))
        latex, typst_math = (spelling.translate(digits) for spelling in spellings)
        body.append(Region("formula", [[[Word(latex)]]], align="center", typst_math=typst_math))
        body.append(text("text", write.paragraph(1, 3)))
    return Content(body)


@kind
def signs(write: Writer) -> Content:
    """The smallest marks carry the most."""
    forms = "−{0}|±{0}|{1}½|{1}¼|{1}%|{1}°|×{1}|£{0}|0{1}{1}{1}{1}|<{1}|{1}.{1}0"
    lines = (
        f"{write.title()}: " + " ".join(each.format(write.amount(), write.chance.randint(1, 9)) for each in chosen)
        for chosen in (write.some_of(forms, 3) for _ in range(12))
    )
    return Content([text("text", line) for line in lines])


@kind
def redacted(write: Writer) -> Content:
    return _with_effect(write, "covered")


@kind
def struck(write: Writer) -> Content:
    return _with_effect(write, "struck")


@kind
def newspaper(write: Writer) -> Content:
    """Justified columns may stand little further apart than their words do."""
    body = [text("text", write.paragraph(), align="justify") for _ in range(7)]
    gutter = write.chance.choice([0.8, 0.9, 1])
    return Content(body, [_title(write)], columns=write.chance.randint(2, 3), gutter=gutter, type_scale=0.9)


@kind
def capitals(write: Writer) -> Content:
    """Many capitals look the same in Latin, Cyrillic and Greek."""
    letters = "АВСЕНКМОРТХ" if write.language is LANGUAGES["ru"] else "ABCEHKMOPTX"
    body = []
    for _ in range(6):
        short, other = ("".join(write.chance.sample(letters, write.chance.randint(3, 4))) for _ in range(2))
        body.append(text("heading", f"{short} {write.title().upper()}", size=1.25, bold=True))
        body += [text("text", write.paragraph(1, 2)), text("text", f"{write.title()} ({other})")]
    return Content(body)
