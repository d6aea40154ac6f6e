"""Makes up listings: programs, commands with their output, and algorithms."""

from scripts.synthetic.documents.formulas import inline_formula
from scripts.synthetic.documents.theme import Theme, region, side_by_side
from scripts.synthetic.documents.words import Author

_PROGRAMS = (
    "def {a}({b}, {c}):|{a} = {b}({c}, 1)|return {a}.{b}[0]|for {a} in {b}:|import {a}|# {a} {b} {c}|else:",
    "if ({a} &gt; {b}) {{|}}|{a}.{b}(&quot;{c}&quot;);|{a} += {n};|int {a} = {b}[{n}];|// {a} {b}|function {a}({b}) {{",
    "&lt;{a}&gt;{b}&lt;/{a}&gt;|&lt;{a} {b}=&quot;{c}&quot;&gt;|&lt;/{a}&gt;|{A} {b} {c} {a}.",
    r"\{a}{{{b}}}|\begin{{{a}}}|\end{{{a}}}|\{a}|\{a}[{b}={c}]{{{A} {b}}}|% {A} {b} {c}|{A} {b} {c} {a}.",
    "{a} = {b}|{A}: {b}, {c} (&gt;= {n})|[{a}]|{a}:|- {b}: {n}|&quot;{a}&quot;: &quot;{b}&quot;,|{a}_{b} {n}",
)
_COMMANDS = "{a} --{b} {c}|{a} {b} ./{c}|{a} &lt;- {b}({c}, {a} = {n})|{a}({b})|{a}|{a} {b} -v {c}/{a}.txt"
_OUTPUT = "{A} {b} {c} of {a}|{A} {b}: {n}|[1] {n} {n} {n}|{a} = {n}, {b}-{c} = 0.{n}|{A}:|{A} {b} {c} {a} {b}."
_STEPS = "{f}|{f}|<b>if</b> {f} <b>then</b>|<b>for</b> {f} <b>do</b>|<b>end if</b>|<b>else</b>|<b>return</b> {f}|{s}"
_FRAMES = "||padding-left: 2em|background: #eee|border: 0.5pt solid; padding: 0.4em|font-style: italic"


def _filled(write: Author, forms: str) -> str:
    words = {name: write.noun() for name in "abc"}
    return write.one_of(forms).format(**words, A=write.name(1, 1), n=write.count())


def inline_code(theme: Theme) -> str:
    said = _filled(theme.write, r"{a}|{a}|{a}()|{a}_{b}|\{a}|{a}.{b}|{a} = {n}")
    return f"<span style=\"font-family: '{theme.mono}'\">{said}</span>"


def listing(theme: Theme, most: int = 0) -> str:
    write, lines = theme.write, []
    forms, prompt = write.choice(_PROGRAMS), write.one_of("$ |&gt; |# |R&gt; |&gt;&gt;&gt; |") * write.maybe(0.4)
    first, has_comments = write.randint(1, 400) * write.maybe(0.15), write.maybe(0.1)
    for index in range(write.randint(1, most or write.among(1, 2, 4, 12))):
        line = "    " * write.among(0, 0, 1, 1, 2) * bool(index) + _filled(write, forms)
        if prompt:
            line = _filled(write, _OUTPUT) if index and write.maybe(0.5) else prompt + _filled(write, _COMMANDS)
        line = f"{line:<32} # {write.name(1, 3, 'lower')}" if has_comments else line
        number = f"<small style=\"font-family: '{theme.family}'\">{first + index}</small>  " * bool(first)
        lines.append("\n" * write.maybe(0.15) + number + line)
    look = f"font: {theme.small}em/1.25 '{theme.mono}'; white-space: pre-wrap; margin: {write.uniform(0.2, 1.3)}em 0;"
    return region("code", "\n".join(lines).strip(), look + write.one_of(_FRAMES))


def algorithm(theme: Theme) -> str:
    write, depth, steps = theme.write, 0, ""
    number, comments = write.one_of("{}:|{}:|{}|"), write.among(0, 0, 0.3)
    for index in range(1, write.randint(4, 16)):
        step = write.one_of(_STEPS).format(f=inline_formula(write), s=write.sentence(3, 7, ""))
        parts = [f"<div style='width: {1.6 + 1.4 * depth}em'><small>{number.format(index)}</small></div>"]
        parts += [f"<div style='flex: 1'>{step}</div>", f"<div>▷ {write.name()}</div>" * write.maybe(comments)]
        steps += side_by_side(parts)
        depth = max(0, depth + ("then" in step or "do<" in step) - write.maybe(0.3))
    steps = f"<div><b>Input:</b> {write.name(2, 6)}</div>" * write.maybe(0.5) + steps
    title = f"<b>Algorithm {write.randint(1, 9)}</b> {write.name(2, 6)}"
    rules = "border-top: 0.6pt solid; border-bottom: 0.6pt solid; padding: 0.2em 0;"
    inner = region("caption", title, rules) + region("code", steps, rules)
    return f"<div style='margin: 1.2em 0; font-size: {theme.small}em; line-height: 1.25'>{inner}</div>"
