"""Makes up formulas, as MathML."""

from latex2mathml.converter import convert

from scripts.synthetic.documents.theme import Theme, region, side_by_side
from scripts.synthetic.documents.words import Author

_LETTERS = r"x|y|n|k|f|g|t|p|a|b|A|E|L|R|T|W|\alpha|\beta|\lambda|\mu|\theta|\sigma|\pi|\omega|\Delta"
_SIMPLE = r"{a}|{a}|{a}|{n}|{n}{a}|{a}{b}|{a}_{{{b}}}|{a}_{{{n}}}|{a}^{{{n}}}|{a}({b})|{a}_{{{b}}}^{{{n}}}|{a}({b},{a})"
_NESTED = (
    r"\frac{{{e}}}{{{f}}}|\frac{{{e}}}{{{f}}}|\frac{{{n}}}{{{a}}}{e}|\sum_{{{a}=1}}^{{{b}}}{e}|\sqrt{{{e}}}"
    r"|\int_{{0}}^{{{a}}}{e}\,d{b}|\left({e}\right)^{{{n}}}|({e})|{a}({e})|\log({e})|\sin {e}|e^{{-{e}}}|\exp({e})"
    r"|\lim_{{{a}\to 0}}{e}|\frac{{\partial {a}}}{{\partial {b}}}|\max_{{{a}}}{e}|\text{{{w}}}({e})|[{e},{f}]"
    r"|\begin{{pmatrix}}{a}&{n}\\{n}&{b}\end{{pmatrix}}"
)


def _expression(write: Author, depth: int, most: int = 3) -> str:
    terms = []
    for _ in range(write.randint(1, most)):
        is_nested = depth and write.maybe(0.45)
        parts = {name: write.one_of(_LETTERS) + " " for name in "ab"} | {"n": write.randint(1, 9), "w": write.noun()}
        parts |= {name: _expression(write, depth - 1, 2) for name in "ef" if is_nested}
        terms += [
            write.one_of(r"+|+|-|-|\cdot |\times "),
            write.one_of(_NESTED if is_nested else _SIMPLE).format(**parts),
        ]
    return "".join(terms[1:])


def _in_words(write: Author) -> str:
    first, second, third = (rf"\text{{{write.name(1, 2)}}}" for _ in range(3))
    ratios = r"\times ".join(
        rf"\frac{{{write.count()}\text{{ {write.noun()}}}}}{{\text{{{write.noun()}}}}}"
        for _ in range(write.randint(1, 3))
    )
    return write.among(
        f"{first}={ratios}",
        rf"{first}=\frac{{{second}}}{{{third}}}\times 100",
        rf"{first}={second}\times {write.count()}",
    )


def _equation(write: Author, depth: int) -> str:
    relation = write.one_of(r"=|=|=|=|=|=|=|\leq |\approx |>|\to |\in ")
    return _expression(write, depth // 2, 1) + relation + _expression(write, depth, 2 + depth)


def inline_formula(write: Author) -> str:
    return convert(_equation(write, 0) if write.maybe(0.35) else _expression(write, 0, 1))


def display_formula(theme: Theme, is_numbered: bool, indent: float | None) -> str:
    """An `indent` of None sets it in the middle."""
    write = theme.write
    rows = [_in_words(write) if write.maybe(0.1) else _equation(write, write.among(0, 1, 1, 1, 2))]
    if write.maybe(0.15):
        rows[0] += write.one_of(r",\quad |\quad\text{for }|\qquad\text{and}\qquad ") + _equation(write, 0)
    if write.maybe(0.2):
        rows += [write.among("=" + _expression(write, 1), _equation(write, 1)) for _ in range(write.randint(1, 3))]
    rows[-1] += write.one_of("||,|.")
    marked_up = (convert(row).replace("<math ", '<math displaystyle="true" ') for row in rows)
    inner = "".join(f"<div style='margin: 0.2em 0'>{row}</div>" for row in marked_up)
    parts = [f"<div style='margin: 0 auto 0 {'auto' if indent is None else f'{indent}em'}'>{inner}</div>"]
    parts += [f"<div>({write.among('', f'{write.randint(1, 9)}.')}{write.randint(1, 40)})</div>"] * is_numbered
    style = f"margin: {write.uniform(0.3, 1.1)}em 0; break-inside: avoid; white-space: nowrap; overflow: hidden"
    style += f"; font-size: {write.uniform(0.85, 1.3)}em" * write.maybe(0.2)
    return region("formula", side_by_side(parts, "align-items: center"), style)
