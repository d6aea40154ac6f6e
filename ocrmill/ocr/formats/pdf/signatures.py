"""Finds a PDF's digital signatures, and takes them out of a copy in which they would be broken."""

import pikepdf
from pikepdf import Array, Dictionary, Name

from ocrmill.ocr import Notice

SIGNATURE_REMOVED = Notice(
    code="signature_removed",
    message="The original is digitally signed. Any change breaks a signature, so the searchable PDF has none. "
    "Keep the original as the proof.",
)

_MAX_DEPTH = 16  # Fields may name each other as parents in a circle.


def is_signed(pdf: pikepdf.Pdf) -> bool:
    """Tells whether the PDF has a signature.

    A signature may be known only to the form or only to its page. `Perms` holds those that grant rights.
    """
    fields: list[pikepdf.Object] = [field.obj for field in pdf.acroform.fields]
    fields += [widget for page in pdf.pages for widget in _entries(page.obj, "/Annots")]
    return bool(pdf.Root.get("/Perms")) or any(map(_is_a_signature, fields))


def remove_signatures(pdf: pikepdf.Pdf) -> None:
    """Removes each signature, and keeps what it shows on its page as a stamp."""
    for page in pdf.pages:
        if any(map(_is_a_signature, annotations := _entries(page.obj, "/Annots"))):
            shown = (_as_stamp(pdf, each) if _is_a_signature(each) else each for each in annotations)
            page.Annots = [each for each in shown if each is not None]
    if isinstance(form := pdf.Root.get("/AcroForm"), Dictionary):
        _prune(form, "/Fields", _MAX_DEPTH)
        form.SigFlags = 0
    for key in {"/Perms", "/DSS"}.intersection(pdf.Root.keys()):  # The certificates in `DSS` serve only signatures.
        del pdf.Root[key]


def _entries(owner: pikepdf.Object, key: str) -> list[pikepdf.Object]:
    listed = owner.get(key)
    return [each for each in listed if isinstance(each, Dictionary)] if isinstance(listed, Array) else []


def _is_a_signature(field: pikepdf.Object) -> bool:
    """Tells whether this is a signed field. A field inherits its type and its value."""
    line = [field]
    while len(line) < _MAX_DEPTH and isinstance(parent := line[-1].get("/Parent"), Dictionary):
        line.append(parent)
    return any(each.get("/FT") == Name.Sig for each in line) and any("/V" in each for each in line)


def _prune(owner: pikepdf.Object, key: str, depth: int) -> bool:
    """Takes the signatures out of a group of fields, and tells whether any field is left."""
    if not (fields := _entries(owner, key)) or not depth:
        return True
    owner[key] = kept = [field for field in fields if not _is_a_signature(field) and _prune(field, "/Kids", depth - 1)]
    return bool(kept)


def _as_stamp(pdf: pikepdf.Pdf, widget: pikepdf.Object) -> pikepdf.Object | None:
    if "/AP" not in widget or "/Rect" not in widget or widget.Rect[0] == widget.Rect[2]:
        return None
    look = {key: widget[key] for key in ("/Rect", "/AP", "/F") if key in widget}
    return pdf.make_indirect(Dictionary(look | {"/Type": Name.Annot, "/Subtype": Name.Stamp}))
