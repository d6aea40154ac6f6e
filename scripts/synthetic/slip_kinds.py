"""The kinds of slip. Each is a function from a `Slip` to Typst source, and marks the words that it is about."""

from scripts.synthetic.slip import SLIPS, Slip, slip_kind

__all__ = ["SLIPS"]

_LINES = 5
_SANS_SERIF = ("Carlito", "DejaVu Sans", "Lato", "Liberation Sans", "Open Sans")
_BOOK = ("EB Garamond 12", "Vollkorn", "Libertinus Serif", "New Computer Modern")


def _phrases(slip: Slip, choices: str, count: int = _LINES) -> list[str]:
    return [slip.digits(phrase) for phrase in slip.some_of(choices, count)]


def _labels(slip: Slip, count: int = _LINES) -> list[str]:
    return slip.some_of(slip.language.fields, count)


def _goods(slip: Slip, count: int = _LINES) -> list[str]:
    return slip.some_of(slip.language.goods, count)


def _heading(slip: Slip) -> str:
    return f"#text(1.3em, strong[{slip.line(slip.title(), label='heading')}])\n\n"


# Text layers


@slip_kind(pdf=True)
def wrong_unicode(slip: Slip) -> str:
    """A publisher's symbol font maps its signs to letters and digits."""
    slip.wrong_unicode = dict(zip("=±×−<>≥°", slip.chance.sample("K!ZGO14562b8", 8), strict=True))
    forms = "n «=» N#|N#.# «±» N.# mm|N «×» N# m|«−N#» units|«(−N.#)»|ages «<N#»|p «>» 0.0N|«≥» N# kg|a bend of «N#°»"
    symbols = '#show regex("[=±×−<>≥°]"): set text(font: "New Computer Modern Math")\n'
    return symbols + slip.sentences(_phrases(slip, forms))


@slip_kind(pdf=True)
def typed_values(slip: Slip) -> str:
    values = [slip.date, slip.code, slip.amount, lambda: slip.name().split()[1]]
    look = f"typed.with({slip.chance.uniform(-0.08, 0.15):.2f}em)"
    return "".join(slip.line(f"{label}: «{slip.chance.choice(values)()}»", look, "typed") for label in _labels(slip))


@slip_kind(pdf=True, families=("Carlito", "Lato", "Charis SIL", "Open Sans", *_BOOK))
def ligatures(slip: Slip) -> str:
    choices = "fifty|official|waffle|shifting|attic|little|fjord|stiff|action|reflection|lattice|baffling|offbeat"
    phrases = [f"the «{' '.join(slip.some_of(choices, 2))}»" for _ in range(_LINES)]
    return slip.sentences(phrases, "text.with(discretionary-ligatures: true)")


@slip_kind(pdf=True)
def covered_values(slip: Slip) -> str:
    paper, source = slip.one_of("white|rgb(255, 244, 214)|rgb(222, 235, 250)|luma(235)"), ""
    for label in _labels(slip):
        value = slip.chance.choice([slip.date, slip.code, slip.amount])
        source += slip.line(f"{label}: «{value()}»", f'patched.with("{value()}", {paper})')
    return f"#set page(fill: {paper})\n{source}"


@slip_kind(pdf=True, families=("Liberation Mono", "Go Mono"))
def code(slip: Slip) -> str:
    forms = (
        "total = rows.sum(N, N#);|print(max(a[N], b.size))|if (queue.empty()) return -N;|log.warn(err.code, N##);"
        "|items[i].price *= N.#;|let x = f(g(N), h(N, N));|while (n.next) n = n.next;|self.cache.pop(key, N)"
    )
    pitch = f"{slip.chance.uniform(0.66, 0.84):.2f}em"
    lines = (
        slip.line(f"«{line}»", f"in-columns.with({pitch})", space=f"#h({pitch})", label="code")
        for line in _phrases(slip, forms)
    )
    return "".join(lines)


# Signs and letters that are hard to read


@slip_kind(picture=True)
def fractions(slip: Slip) -> str:
    units = slip.some_of("per cent|inches|hours|miles|acres|cups", _LINES)
    return slip.sentences([f"«{slip.digits(slip.one_of('N|N|N#|'))}{slip.one_of('½|¼|¾')}» {unit}" for unit in units])


@slip_kind(picture=True)
def repeated_digits(slip: Slip) -> str:
    def run() -> str:
        return slip.one_of("0|0|1|7|8|9") * slip.chance.randint(4, 9)

    starts = _phrases(slip, "|#|##|GB##|****|N-")
    return slip.sentences([f"«{start}{run()}{slip.digits('##')}{slip.one_of(f'{run()}|')}»" for start in starts])


@slip_kind(picture=True)
def rare_signs(slip: Slip) -> str:
    forms = (
        "N.# «‰»|«§» N#|«≥» N# kg|«≤» N# mm|N «±» 0.N|«α-amylase»|«β-blockers»|«γ-rays»|«ΔP»|N# «µm»|«λ» = N##"
        "|«IL-Nβ»|N «×» N#|«N#‰»|«σ» of N.#|«π/N»"
    )
    return slip.sentences(_phrases(slip, forms))


@slip_kind(picture=True, families=("Carlito", "DejaVu Sans", "DejaVu Serif", "Lato", "Charis SIL", "Vollkorn"))
def rupees(slip: Slip) -> str:
    forms = "«₹N##»|«₹N,###»|«₹N#.##»|«₹N,##,###»|«₹» N##"
    rows = [[name, slip.digits("N"), slip.digits(slip.one_of(forms))] for name in _goods(slip, 4)]
    return slip.table([["Item", "Quantity", "Price"], *rows]) + slip.sentences(_phrases(slip, forms, 1))


@slip_kind(picture=True, families=_SANS_SERIF)
def roman_numerals(slip: Slip) -> str:
    nouns = slip.some_of("Part|Grade|Volume|type|Appendix|Henry|level", _LINES - 1)
    phrases = [f"{noun} «{slip.one_of('I|II|II|III|III|IIa|IIIb|VII|VIII|XII')}»" for noun in nouns]
    return slip.sentences([*phrases, f"the «{slip.one_of('Illustrated|Ill|Idle|Iliad|Ilford')}» list"])


@slip_kind(picture=True, families=("Carlito", *_BOOK))
def old_style_figures(slip: Slip) -> str:
    forms = "«1#1» barrels|the deed of «1N0#»|«1» of «10» shares|«11,0#0» bricks|folio «11#»|«N01» acres|«N1» to «1N0»"
    return slip.sentences(_phrases(slip, forms), 'text.with(number-type: "old-style")')


@slip_kind(picture=True, families=("Liberation Serif", *_BOOK))
def long_s(slip: Slip) -> str:
    """The words with an f must keep it."""
    first = "ſmall|ſecond|beſt|honeſt|ſeveral|uſual|preſent|ſafe|firſt|fine|faithful|ſix|ſound"
    second = "houſe|horſes|perſons|eſtate|ſeaſon|veſſel|ſervants|reaſon|ſum|fields|office|ſeed|biſhop"
    phrases = [f"the «{slip.one_of(first)} {slip.one_of(second)}»" for _ in range(_LINES)]
    return slip.sentences(phrases)


@slip_kind(picture=True)
def machine_lines(slip: Slip) -> str:
    """OCR-B is the one font of such lines, so it is both to work on and to check on."""
    given, family = (name := slip.name()).upper().split()
    state = slip.one_of("UTO|XOA|OOX|ZZO")
    first = f"P<{state}{family}<<{given}".ljust(44, "<")
    second = slip.digits(f"{slip.one_of('C|L|O|X')}#0######0{state}##0N0N#{slip.one_of('F|M')}##0N1##").ljust(42, "<")
    lines = (first, second + slip.digits("0#"))
    look = 'text.with(font: ("OCR B", "DejaVu Sans Mono"), size: 0.95em)'
    return (
        _heading(slip)
        + slip.fields([("Name", name), ("Date", slip.date())])
        + "".join(slip.line(f"«{line}»", look) for line in lines)
    )


@slip_kind(picture=True)
def underscores(slip: Slip) -> str:
    forms = "wei_zhang@example.com|stock_N#_final.csv|user_id|plan_vN_draft.pdf|example.org/a_N#|MAX_ROWS|tax_20##_qN"
    look = f"underline.with(evade: false, offset: {slip.chance.uniform(0.06, 0.25):.2f}em)"
    return slip.sentences([f"«{name}»" for name in _phrases(slip, forms)], look)


@slip_kind(picture=True)
def foreign_words(slip: Slip) -> str:
    choices = "Берёзка|Выход|Заря|Москва|Внимание|Победа|Дружба|Жуков|Сибирь|Щит|Прибор"
    return slip.sentences([f"the name «{name}»" for name in slip.some_of(choices, 3)] + ["the rest", "a copy"])


@slip_kind(pdf=True, picture=True)
def spaced_letters(slip: Slip) -> str:
    source, year = "", slip.digits("20##")
    for heading in slip.some_of(f"PRICE LIST|Annual Report|NOTICE TO QUIT|SEASON {year}|Wine and Beer|PART ONE", 3):
        tracking = slip.chance.choice([0.15, 0.3, 0.5, 0.7, 0.9])
        look = f'text.with(size: 1.2em, weight: "bold", tracking: {tracking}em)'
        source += slip.line(f"«{heading}»", look, space=f" #h({2.4 * tracking}em)", label="heading")
        source += slip.line(slip.sentence())
    return source


@slip_kind(picture=True)
def dot_matrix(slip: Slip) -> str:
    """The print may be pale, and may stand under ordinary print."""
    look = f"dotted.with({slip.chance.randint(0, 130)}, {slip.chance.uniform(0.045, 0.065):.3f}em)"
    source = _heading(slip) if slip.chance.random() < 0.5 else ""
    lines = (f"«{name.upper()} {slip.amount()}»" for name in _goods(slip))
    return source + "".join(slip.line(line, look, space="#h(0.78em)") for line in lines)


# Marks that stand alone, and marks that are no letters


@slip_kind(picture=True)
def lone_characters(slip: Slip) -> str:
    values = slip.some_of("I|O|0|1|1|7|4|L|F|M|X|-|A|8", 6)
    labels = slip.some_of("Initial|Floor|Grade|Rooms|Zone|Pets|Band|Errors|Size", 6)
    rows = [(label, f"«{value}»") for label, value in zip(labels, values, strict=True)]
    return slip.fields([("Name", slip.name()), *rows], gap=slip.chance.randint(3, 12))


@slip_kind(picture=True)
def letter_boxes(slip: Slip) -> str:
    values = [slip.name().split()[1].upper(), *_phrases(slip, "1#1##0#|##0N19##|N###1|AB##1##|#########", 3)]
    rows = [(label, f"«{value}»") for label, value in zip(_labels(slip, 4), values, strict=True)]
    return _heading(slip) + slip.fields(rows, f"boxed.with({slip.chance.uniform(1.3, 1.9):.2f}em)")


@slip_kind(picture=True)
def dot_cells(slip: Slip) -> str:
    mark, heads = slip.one_of("●|●|■|✓"), slip.some_of("North|South|East|West|Depot|Online", 3)
    rows = [[name, *slip.chance.sample([f"«{mark}»", f"«{mark}»", "", ""], 3)] for name in _goods(slip, 4)]
    return _heading(slip) + slip.table([["Item", *heads], *rows])


@slip_kind(picture=True)
def leader_prices(slip: Slip) -> str:
    leader = f"#box(width: 1fr, repeat(gap: {slip.chance.uniform(0, 0.3):.2f}em)[.])"
    lines = (slip.line(f"{name} «{slip.digits(slip.one_of('N.#0|N.##|N#.#5'))}»") for name in _goods(slip, 6))
    return _heading(slip) + "".join(f"{leader}#word".join(line.rsplit(" #word", 1)) for line in lines)


@slip_kind(picture=True)
def blanks(slip: Slip) -> str:
    phrases = [f"«{word}»" for word in slip.some_of("it|this|those|nothing|something|everything", _LINES)]
    return slip.sentences(phrases, slip.one_of("blank|ruled-blank"), "blank")


@slip_kind(pdf=True, picture=True)
def bars(slip: Slip) -> str:
    hidden = [slip.date(), slip.code(), slip.amount(), *slip.name().split()]
    return slip.sentences([f"«{word}»" for word in hidden], "covered", "covered")


@slip_kind(pdf=True, picture=True)
def corrections(slip: Slip) -> str:
    forms = "«N#» N# days|«N##» N## crates|«all» some|«no» claims|«seven» nine|«monthly» weekly rent|«N.#0» N.#5"
    return slip.sentences(_phrases(slip, forms), "struck", "struck")


@slip_kind(picture=True)
def ticks(slip: Slip) -> str:
    """A tick or a cross may overshoot its box."""
    side, source = slip.chance.uniform(0.8, 1.2), _heading(slip)
    for name in _goods(slip):
        over = slip.chance.uniform(-0.15, 1.1)
        tick = (((0.2, 0.45), (0.45, 0.85), (1 + over, -over)),)
        cross = (((-over / 2, -over / 2), (1 + over / 3, 1 + over / 3)), ((-over / 2, 1 + over / 2), (1, 0)))
        strokes = slip.chance.choice([(), (), tick, tick, cross])
        look = f"tick-box.with({side}em, {strokes})"
        source += slip.line(f"«{'☒' if strokes else '☐'}» {name}", look).replace(" #word", " #h(0.6em) #word", 1)
    return f"#set par(spacing: 1.2em)\n{source}"


@slip_kind(picture=True)
def false_ticks(slip: Slip) -> str:
    """Neither a logo nor a large round letter is a tick box."""
    names = slip.some_of("Orinoco|Rondo|Ludo|ECHO|Bordo|Domino|POLO|Toledo|Studio", 3)
    look = f"logo.with({slip.chance.randrange(4)}, {slip.chance.uniform(1.2, 2.4):.2f}em)"
    source = slip.line(f"«logo» {names.pop()} Ltd", look, "picture", space=" #h(0.3em)")
    for name in names:
        size, tracking, weight = slip.chance.uniform(1.2, 2.6), slip.chance.uniform(0, 0.1), slip.one_of("400|700")
        source += slip.line(f"«{name}»", f"text.with(size: {size:.2f}em, tracking: {tracking:.2f}em, weight: {weight})")
    return source + slip.line(slip.paragraph(2, 3))


# Turned text


@slip_kind(picture=True)
def turned_part(slip: Slip) -> str:
    """Two receipts lie on one scan, and the smaller is turned. Many of its numbers read as others upside down."""
    upright = slip.line(slip.name()) + slip.fields([(name, slip.amount()) for name in _goods(slip, 6)], gap=2)
    numbers = slip.some_of("6|9|16|98|601|1906|8619|6.90|9.80|1.60|66|90|N#.#0|N###", 4)
    labels = slip.some_of("Seat|Table|Order|Price|Paid|Change|Till", 4)
    rows = [(f"«{label}»", f"«{slip.digits(number)}»") for label, number in zip(labels, numbers, strict=True)]
    turned = slip.line(f"«{slip.one_of(slip.language.goods)}»") + slip.fields(rows, gap=slip.chance.randint(1, 4))
    angle = slip.one_of("90|180|270")
    return f"#grid(columns: 2, gutter: 4em, [{upright}], rotate({angle}deg, reflow: true, box[{turned}]))"


@slip_kind(picture=True)
def turned_dimensions(slip: Slip) -> str:
    """A plan's upright dimensions read from the bottom up."""

    def dimension(angle: int) -> str:
        number = slip.digits(slip.one_of("6.00|9.60|6.90|1.80|8.16|N.#0|N.#5|900|1600|N#0"))
        ruled = f"box(width: 7em, stroke: (bottom: 0.4pt), inset: 0.2em)[{slip.line(f'«{number}»')}]"
        return f"rotate({angle}deg, reflow: true, {ruled})"

    def room(name: str) -> str:
        return f"grid.cell(stroke: 1.5pt)[{slip.line(name)}]"

    cells = ["[]", dimension(0), dimension(0), "[]"]
    names = iter(slip.some_of("Kitchen|Hall|Garage|Studio|Pantry|Bedroom|Porch", 4))
    for _ in range(2):
        cells += [dimension(270), room(next(names)), room(next(names)), dimension(270)]
    columns = "columns: (3em, 1fr, 1fr, 3em), rows: (2.5em, 8em, 8em), align: center + horizon"
    return f"#grid({columns}, {', '.join(cells)})\n\n" + slip.line(slip.sentence())
