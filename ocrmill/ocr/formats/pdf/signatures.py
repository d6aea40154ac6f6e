"""Finds a PDF's digital signatures, and takes them out of a copy in which they would be broken."""

import pikepdf
from pikepdf import Dictionary, Name

from ocrmill.ocr import Notice

SIGNATURE_REMOVED = Notice(
    code="signature_removed",
    message="The original is digitally signed. Any change breaks a signature, so the searchable PDF has none. "
    "Keep the original as the proof.",
)


def is_signed(pdf: pikepdf.Pdf) -> bool:
    """The catalogue's `Perms` holds the signatures that certify a document or grant rights in it."""
    has_value = (field.field_type == "/Sig" and field.value is not None for field in pdf.acroform.fields)
    return bool(pdf.Root.get("/Perms")) or any(has_value)


def remove_signatures(pdf: pikepdf.Pdf) -> None:
    """What a signature shows on its page stays, as a stamp."""
    form = pdf.acroform
    fields = [field for field in form.fields if field.field_type == "/Sig"]
    widgets = {widget.obj.objgen for field in fields for widget in form.get_annotations_for_field(field)}
    form.disable_digital_signatures()
    for page in pdf.pages:
        if "/Annots" in page:
            shown = (_as_stamp(pdf, each) if each.objgen in widgets else each for each in page.Annots if each)
            page.Annots = [each for each in shown if each is not None]
    if "/DSS" in pdf.Root:  # This store of certificates serves only signatures.
        del pdf.Root.DSS


def _as_stamp(pdf: pikepdf.Pdf, widget: pikepdf.Object) -> pikepdf.Object | None:
    if "/AP" not in widget or widget.Rect[0] == widget.Rect[2]:
        return None
    look = {key: widget[key] for key in ("/Rect", "/AP", "/F") if key in widget}
    return pdf.make_indirect(Dictionary(look | {"/Type": Name.Annot, "/Subtype": Name.Stamp}))
