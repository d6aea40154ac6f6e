"""Takes out of a PDF what stands in the way of PDF/A and shows on no page: thumbnails, actions and private data."""

from collections.abc import Collection

import pikepdf
from pikepdf import Dictionary, Name, Operator

from ocrmill.ocr.formats.pdf.content import set_content, set_resource


def _keys(names: str) -> frozenset[str]:
    return frozenset(f"/{name}" for name in names.split())


# These hold the document, or change how it looks. Those that PDF/A forbids stay too, so that the file is refused.
_OF_TRAILER = _keys("Root Info ID Size")
_OF_CATALOGUE = _keys(
    "Type Pages Metadata OutputIntents Version Lang MarkInfo StructTreeRoot PageMode PageLayout ViewerPreferences "
    "Outlines PageLabels OCProperties NeedsRendering AcroForm Names Dests Collection AF"
)
_OF_PAGE = _keys(
    "Type Parent Contents Resources MediaBox CropBox BleedBox TrimBox ArtBox Rotate Annots Group UserUnit "
    "StructParents Tabs AF"
)
_OF_STREAM = _keys("Type Subtype Length Filter DecodeParms F FFilter FDecodeParms OC StructParent AF")
_OF_PICTURE = _OF_STREAM | _keys(
    "Width Height ColorSpace BitsPerComponent ImageMask Mask Decode Matte SMask SMaskInData Intent"
)
_OF_FORM = _OF_STREAM | _keys("FormType BBox Matrix Resources Group StructParents Ref")
_PRINTERS_BOXES = _keys("BleedBox TrimBox ArtBox")
_MIN_SIDE = 3  # PDF/A allows no smaller box.


def tidy(pdf: pikepdf.Pdf) -> None:
    _keep_only(pdf.trailer, _OF_TRAILER)
    _keep_only(pdf.Root, _OF_CATALOGUE)
    if "/AcroForm" in pdf.Root and not (pdf.Root.AcroForm.get("/Fields") or "/XFA" in pdf.Root.AcroForm):
        del pdf.Root.AcroForm
    for page in pdf.pages:
        _keep_only(page.obj, _OF_PAGE - {box for box in _PRINTERS_BOXES if _is_degenerate(page.obj.get(box))})
        if not isinstance(page.obj.get("/Tabs", Name.S), Name):  # LibreOffice writes the order of links as a string.
            page.obj.Tabs = Name.S
    for font in (each for each in pdf.objects if isinstance(each, Dictionary) and "/CIDSet" in each):
        del font.CIDSet  # PDF/A-2 needs no such list, and forbids a wrong one.
    for kind, kept in ((Name.Image, _OF_PICTURE), (Name.Form, _OF_FORM)):
        for stream in streams_of(pdf, kind):
            _keep_only(stream, kept)
    if _all_layers_show(pdf):
        _merge_layers(pdf)
    pdf.remove_unreferenced_resources()


def streams_of(pdf: pikepdf.Pdf, subtype: Name) -> list[pikepdf.Stream]:
    return [each for each in pdf.objects if isinstance(each, pikepdf.Stream) and each.get("/Subtype") == subtype]


def _keep_only(owner: pikepdf.Object, kept: Collection[str]) -> None:
    for key in set(owner.keys()).difference(kept):
        del owner[key]


def _is_degenerate(box: pikepdf.Object | None) -> bool:
    if not isinstance(box, pikepdf.Array) or len(box) != 4:
        return True
    rectangle = pikepdf.Rectangle(box)
    return min(rectangle.width, rectangle.height) < _MIN_SIDE


def _all_layers_show(pdf: pikepdf.Pdf) -> bool:
    """Tells whether the PDF has layers, all of which always show.

    A layer may be off, be off only in print, or show only while another does not.
    """
    state = pdf.Root.get("/OCProperties", Dictionary()).get("/D")
    if state is None or state.get("/OFF") or state.get("/AS") or state.get("/BaseState", Name.ON) != Name.ON:
        return False
    return not any(isinstance(each, Dictionary) and each.get("/Type") == Name.OCMD for each in pdf.objects)


def _merge_layers(pdf: pikepdf.Pdf) -> None:
    del pdf.Root.OCProperties
    forms = streams_of(pdf, Name.Form)
    for stream in (*forms, *streams_of(pdf, Name.Image)):
        if stream.get("/OC", Dictionary()).get("/Type") == Name.OCG:
            del stream.OC
    for owner in (*forms, *(page.obj for page in pdf.pages)):
        properties = owner.get("/Resources", Dictionary()).get("/Properties", Dictionary())
        layers = [Name(name) for name, each in properties.items() if each.get("/Type") == Name.OCG]
        if not layers:
            continue
        mark = pikepdf.ContentStreamInstruction([Name.Layer], Operator("BMC"))
        steps = pikepdf.parse_content_stream(owner)
        merged = [mark if step.operator == Operator("BDC") and step.operands[-1] in layers else step for step in steps]
        set_content(pdf, owner, merged)
        for layer in layers:
            set_resource(owner, "/Properties", str(layer), None)
