"""Edits what a page or a form draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pikepdf
from pikepdf import Dictionary

Step = pikepdf.ContentStreamInstruction | pikepdf.ContentStreamInlineImage

_SHOW_TEXT = ("Tj", "TJ", "'", '"')
_MOVE_PEN = ("BT", "Td", "TD", "Tm", "T*", "'", '"')  # These go by the start of the line, and not by the pen.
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
    steps = list(pikepdf.parse_content_stream(owner))
    kept: list[Step] = []
    fonts: dict[bool, set[str]] = {True: set(), False: set()}
    states = _text_states(steps)
    for step, state, must_stay in zip(steps, states, _needed(steps, states), strict=True):
        is_removed = str(step.operator) in _SHOW_TEXT and not must_stay
        kept += _without_its_text(step) if is_removed else [step]
        if str(step.operator) in _SHOW_TEXT:
            fonts[is_removed].add(state.font)
    if fonts[True]:
        unused = fonts[True] - fonts[False]
        set_content(pdf, owner, [step for step in kept if _operand_of("Tf", step) not in unused])
    drawn = {_operand_of("Do", step) for step in kept}
    for name, form in owner.get("/Resources", Dictionary()).get("/XObject", Dictionary()).items():
        is_a_form = isinstance(form, pikepdf.Stream) and form.get("/Subtype") == "/Form"
        if name in drawn and is_a_form and form.objgen not in seen:
            seen.add(form.objgen)
            remove_invisible_text(pdf, form, seen)


def _text_states(steps: list[Step]) -> list[_TextState]:
    """Gives the state in which each step is taken."""
    stack, states = [_TextState()], []
    for step in steps:
        operator, state = str(step.operator), stack[-1]
        states.append(state)
        if operator == "q":
            stack.append(state)
        elif operator == "Q" and len(stack) > 1:
            stack.pop()
        elif operator == "Tr" and step.operands:
            stack[-1] = replace(state, is_invisible=step.operands[0] == _INVISIBLE)
        elif operator == "Tf" and step.operands:
            stack[-1] = replace(state, font=str(step.operands[0]))
    return states


def _needed(steps: list[Step], states: list[_TextState]) -> list[bool]:
    """Tells which steps show visible text, or invisible text at whose end visible text starts."""
    needed, is_pen_needed = [], False
    for step, state in zip(reversed(steps), reversed(states), strict=True):
        operator = str(step.operator)
        is_pen_needed |= operator in _SHOW_TEXT and not state.is_invisible
        needed.append(is_pen_needed)
        is_pen_needed &= operator not in _MOVE_PEN
    return needed[::-1]


def _without_its_text(step: Step) -> list[Step]:
    """Keeps what a step does besides showing text: ' starts a new line, and " also sets the spacing."""
    operator = str(step.operator)
    spacing = zip(("Tw", "Tc"), list(step.operands)[:2], strict=False) if operator == '"' else ()
    rest = [*((name, [value]) for name, value in spacing), *[("T*", [])] * (operator in _MOVE_PEN)]
    return [pikepdf.ContentStreamInstruction(operands, pikepdf.Operator(name)) for name, operands in rest]


def _operand_of(operator: str, step: Step) -> str | None:
    return str(step.operands[0]) if str(step.operator) == operator and step.operands else None
