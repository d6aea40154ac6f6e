"""Edits what a page or a form draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pikepdf
from pikepdf import Dictionary

Step = pikepdf.ContentStreamInstruction | pikepdf.ContentStreamInlineImage

_SHOW_TEXT = ("Tj", "TJ", "'", '"')
_INVISIBLE = 3


@dataclass(frozen=True)
class _TextState:
    is_invisible: bool = False
    font: str = ""


def set_content(pdf: pikepdf.Pdf, owner: pikepdf.Object, steps: Sequence[Step]) -> None:
    content = pikepdf.unparse_content_stream(steps)
    if isinstance(owner, pikepdf.Stream):
        owner.write(content)
    else:
        owner.Contents = pdf.make_stream(content)


def set_resource(owner: pikepdf.Object, kind: str, name: str, value: pikepdf.Object | None) -> None:
    """Adds a resource, or with None removes it. It changes copies, since pages may share their resources."""
    resources = Dictionary(dict(owner.get("/Resources", Dictionary()).items()))
    of_kind = dict(resources.get(kind, Dictionary()).items()) | {name: value}
    resources[kind] = Dictionary({key: each for key, each in of_kind.items() if each is not None})
    owner.Resources = resources


def remove_invisible_text(pdf: pikepdf.Pdf, owner: pikepdf.Object, seen: set[tuple[int, int]]) -> None:
    """Removes an earlier OCR layer, which would be found beside ours, and its fonts, which PDF/A may not allow."""
    kept: list[Step] = []
    fonts: dict[bool, set[str]] = {True: set(), False: set()}
    states = [_TextState()]
    for step in pikepdf.parse_content_stream(owner):
        operator, state = str(step.operator), states[-1]
        if operator == "q":
            states.append(state)
        elif operator == "Q" and len(states) > 1:
            states.pop()
        elif operator == "Tr" and step.operands:
            states[-1] = replace(state, is_invisible=step.operands[0] == _INVISIBLE)
        elif operator == "Tf" and step.operands:
            states[-1] = replace(state, font=str(step.operands[0]))
        elif operator in _SHOW_TEXT:
            fonts[state.is_invisible].add(state.font)
        if not (state.is_invisible and operator in _SHOW_TEXT):
            kept.append(step)
    if fonts[True]:
        unused = fonts[True] - fonts[False]
        set_content(pdf, owner, [step for step in kept if _operand_of("Tf", step) not in unused])
    drawn = {_operand_of("Do", step) for step in kept}
    for name, form in owner.get("/Resources", Dictionary()).get("/XObject", Dictionary()).items():
        is_a_form = isinstance(form, pikepdf.Stream) and form.get("/Subtype") == "/Form"
        if name in drawn and is_a_form and form.objgen not in seen:
            seen.add(form.objgen)
            remove_invisible_text(pdf, form, seen)


def _operand_of(operator: str, step: Step) -> str | None:
    return str(step.operands[0]) if str(step.operator) == operator and step.operands else None
