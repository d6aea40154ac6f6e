"""Small generated documents."""

import base64
import io
import textwrap
import zlib
from collections import Counter

import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ocrmill.app.examples import LEFT_COLUMN

SENTENCE = "The mill ground twelve tons of wheat"


def line_image(text=SENTENCE, size=30, ink=0, paper=255, mode="L"):
    font = ImageFont.load_default(size)
    image = Image.new(mode, (round(font.getlength(text)) + size, round(size * 1.8)), paper)
    ImageDraw.Draw(image).text((size // 2, size // 3), text, ink, font)
    return image


def page_image(text=SENTENCE, size=(800, 400), type_size=32, at=(60, 80), ink=0, paper=255, mode="L"):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).multiline_text(at, text, ink, ImageFont.load_default(type_size), spacing=type_size // 2)
    return image


def prose_image():
    return page_image("\n".join(textwrap.wrap(LEFT_COLUMN, 48)), size=(900, 560), type_size=28, at=(110, 130))


def encoded(image, format="PNG", **options):
    image.save(data := io.BytesIO(), format, **options)
    return data.getvalue()


def tiff_of(images, **options):
    return encoded(images[0], "TIFF", save_all=True, append_images=images[1:], **options)


def show_text(text, x=72, y=700, size=14):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def add_page(pdf, content, size=(612, 792), picture=None):
    page = pdf.add_blank_page(page_size=size)
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica, Encoding=Name.WinAnsiEncoding)
    page.Resources = Dictionary(Font=Dictionary(F1=pdf.make_indirect(font)))
    if picture:
        stream = pdf.make_stream(
            zlib.compress(picture.tobytes()), Type=Name.XObject, Subtype=Name.Image, Width=picture.width,
            Height=picture.height, BitsPerComponent=8, ColorSpace=Name.DeviceGray, Filter=Name.FlateDecode,
        )  # fmt: skip
        page.Resources.XObject = Dictionary(Picture=stream)
    page.Contents = pdf.make_stream(content.encode("cp1252"))
    return page


def with_unicode(pdf, mappings):
    """Gives the first page's font a map that is right for ASCII, but for the `mappings`."""
    pairs = {chr(code): chr(code) for code in range(32, 127)} | mappings
    entries = " ".join(f"<{ord(code):02X}> <{text.encode('utf-16-be').hex()}>" for code, text in pairs.items())
    table = f"1 begincodespacerange <00> <FF> endcodespacerange {len(pairs)} beginbfchar {entries} endbfchar"
    pdf.pages[0].Resources.Font.F1.ToUnicode = pdf.make_stream(table.encode())
    return pdf


def text_pdf(texts, size=(612, 792)):
    pdf = pikepdf.new()
    for text in texts:
        add_page(pdf, show_text(text, x=size[0] / 8, y=size[1] * 0.6), size)
    return pdf


def scan_pdf(picture, before="", after=""):
    pdf = pikepdf.new()
    width, height = picture.width * 0.36, picture.height * 0.36
    add_page(pdf, f"{before} q {width} 0 0 {height} 0 0 cm /Picture Do Q {after}", (width, height), picture)
    return pdf


def pdf_bytes(pdf, **options):
    pdf.save(data := io.BytesIO(), **options)
    return data.getvalue()


def numbered_pdf(count, size=(300, 100)):
    return pdf_bytes(text_pdf([f"This is page {number}" for number in range(1, count + 1)], size))


def numbered_tiff(count):
    """Its pages need OCR, and are so small that each takes a seventh of the time of a PDF's page."""
    return tiff_of([line_image(f"This is page {number}") for number in range(1, count + 1)])


def tagged_image(tag):
    """Tiny and distinct. The stand-in vLLM tells which one it got from the bits along its top."""
    image = Image.new("L", (448, 112), 255)  # a size that Surya does not rescale
    draw = ImageDraw.Draw(image)
    for bit in range(24):
        if tag >> bit & 1:
            draw.rectangle((16 * bit, 0, 16 * bit + 15, 15), 0)
    draw.text((20, 50), f"page {tag}", 0, ImageFont.load_default(28))
    return image


def data_uri(content):
    return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"


def smudged_page():
    """Prose whose third and fourth lines are too blurred to read. They lie between the heights 212 and 292."""
    image = prose_image()
    band = (0, 212, image.width, 292)
    image.paste(image.filter(ImageFilter.GaussianBlur(5)).crop(band), band)
    return image


def flat(text):
    return " ".join(text.split())


def share_read(text, wanted):
    return (Counter(text.split()) & Counter(wanted.split())).total() / len(wanted.split())


def signed(pdf):
    """Has the structure of a certified document with a visible signature. Nothing could verify it."""
    value = pdf.make_indirect(Dictionary(Type=Name.Sig, ByteRange=[0, 10, 20, 10], Contents=b"\0"))
    look = pdf.make_stream(b"0 0 40 10 re f", Subtype=Name.Form, BBox=[0, 0, 40, 10], Resources=Dictionary())
    widget = Dictionary(Type=Name.Annot, Subtype=Name.Widget, Rect=[5, 5, 45, 15], F=4, AP=Dictionary(N=look))
    widget.FT, widget.T, widget.V = Name.Sig, "Signature", value
    pdf.pages[0].Annots = fields = [pdf.make_indirect(widget)]
    pdf.Root.AcroForm, pdf.Root.Perms = Dictionary(Fields=fields, SigFlags=3), Dictionary(DocMDP=value)
    return pdf


def ruled_table(rows, top=700, left=72, width=110, height=24):
    """Gives a page's content."""
    cells = [(left + width * x, top - height * y, text) for y, row in enumerate(rows, 1) for x, text in enumerate(row)]
    return "".join(f"{x} {y} {width} {height} re S\n" + show_text(text, x + 8, y + 7, 11) for x, y, text in cells)
