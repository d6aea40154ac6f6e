"""What the web page needs to show a page, since browsers draw neither TIFF nor LaTeX. Runs in a worker."""

from contextlib import suppress
from typing import Any

from ocrmill.ocr import OcrmillError, PageTask
from ocrmill.ocr.formats.pictures import preview_uri

_MATHML_TAGS = (
    "math mrow mi mn mo ms mtext mspace mfrac msqrt mroot mstyle mpadded mphantom menclose msub msup msubsup "
    "munder mover munderover mtable mtr mtd"
)
_MATHML_ATTRIBUTES = "display displaystyle stretchy fence form width columnalign linethickness accent mathvariant"


def preview_fields(task: PageTask, formulas: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"mathml": mathml_of(formulas)}
    with suppress(OcrmillError):  # The page's own result says why.
        fields["preview"] = preview_uri(task)
    return fields


def mathml_of(formulas: list[str]) -> dict[str, str]:
    return {formula: markup for formula in formulas if (markup := _mathml(formula))}


def _mathml(formula: str) -> str | None:
    import nh3
    from latex2mathml.converter import convert

    try:
        markup = convert(formula.strip("$"), display="block" if formula.startswith("$$") else "inline")
    except Exception:  # The LaTeX is shown as it is.
        return None
    return nh3.clean(markup, tags=set(_MATHML_TAGS.split()), attributes={"*": set(_MATHML_ATTRIBUTES.split())})
