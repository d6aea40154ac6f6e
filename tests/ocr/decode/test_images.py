import base64
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from ocrmill.ocr import Limits, OcrmillError, PageTask, Source
from ocrmill.ocr.decode import images
from ocrmill.ocr.decode.files import inspect_file, load_page
from tests.support.documents import SENTENCE, encoded, numbered_pdf, page_image, tiff_of

PAGE = page_image(size=(700, 120), at=(60, 40))  # The detector takes a strip as it is, and enlarges a small page.


def on_transparency(colour):
    image = Image.new("RGBA", PAGE.size, colour)
    image.putalpha(ImageOps.invert(PAGE))
    return image


def with_orientation(orientation, undo, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(PAGE.transpose(undo), format, exif=exif)


AWKWARD = {
    **{
        format: lambda format=format: encoded(PAGE, format)
        for format in ("JPEG", "WEBP", "AVIF", "JPEG2000", "BMP", "GIF")
    },
    "palette": lambda: encoded(PAGE.convert("RGB").quantize(8)),
    "1-bit": lambda: encoded(PAGE.point(lambda v: 255 * (v > 128), "1"), "TIFF", compression="group4"),
    "16-bit": lambda: encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 200 + 3000)),
    "12 bits in 16": lambda: encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 16), "TIFF"),
    "float": lambda: encoded(Image.fromarray(np.asarray(PAGE, np.float32) / 255), "TIFF"),
    "CMYK": lambda: encoded(PAGE.convert("CMYK"), "JPEG"),
    "black on transparency": lambda: encoded(on_transparency("black")),
    "white on transparency": lambda: encoded(on_transparency("white")),
    "transparent palette entry": lambda: encoded(on_transparency("black").quantize(4)),
    "light on dark": lambda: encoded(ImageOps.invert(PAGE)),
    "faint": lambda: encoded(PAGE.point(lambda v: 205 + v * 30 // 255)),
    "EXIF 6": lambda: with_orientation(6, Image.ROTATE_90, "JPEG"),
    "EXIF 2": lambda: with_orientation(2, Image.FLIP_LEFT_RIGHT, "PNG"),
    "EXIF 5": lambda: with_orientation(5, Image.TRANSPOSE, "WEBP"),
    "EXIF 7": lambda: with_orientation(7, Image.TRANSVERSE, "JPEG"),
    "EXIF 8 in a TIFF": lambda: with_orientation(8, Image.ROTATE_270, "TIFF"),
    "EXIF 6 in an AVIF": lambda: with_orientation(6, Image.ROTATE_90, "AVIF"),
    "fax": lambda: encoded(PAGE.resize((700, 60)), "TIFF", dpi=(204, 102)),
    "absurd dpi": lambda: encoded(PAGE, dpi=(1, 3)),
    "photo with a second picture": lambda: encoded(PAGE, "MPO", save_all=True, append_images=[PAGE.reduce(4)]),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_ordinary_file_reads_like_a_clean_one(read, kind):
    page = read(AWKWARD[kind]())
    assert (page.text, page.status, page.width, page.height, page.rotation) == (SENTENCE, "ok", 700, 120, 0)


def test_an_animation_says_that_only_its_first_frame_was_read(read):
    page = read(encoded(PAGE, "GIF", save_all=True, append_images=[PAGE.rotate(180)]))
    assert [warning.code for warning in page.warnings] == ["first_frame_only"]


def test_a_tiff_cut_short_loses_no_page_silently(saved):
    whole = tiff_of([PAGE] * 3)
    source = Source(saved(whole[: len(whole) * 2 // 3 - 100]))
    count = inspect_file(source, Limits()).page_count
    assert load_page(PageTask(source, 1)).width == 700
    with pytest.raises(OcrmillError, match="damaged or cut short"):
        load_page(PageTask(source, count))
    assert count == 3


@pytest.mark.parametrize(
    "mode, format", [("1", "PNG"), ("P", "PNG"), ("RGBA", "PNG"), ("I;16", "TIFF"), ("L", "JPEG2000"), ("RGB", "WEBP")]
)
def test_a_huge_image_is_shrunk_but_its_boxes_are_not(read, saved, monkeypatch, mode, format):
    monkeypatch.setattr(images, "MAX_WORKING_PIXELS", 400_000)
    image = page_image(size=(1600, 800), type_size=70, at=(200, 600))
    content = encoded(image.convert(mode, dither=Image.Dither.NONE), format)
    assert load_page(PageTask(Source(saved(content)), 1)).size == (800, 400)
    page = read(content)
    assert (page.text, page.width) == (SENTENCE, 1600)
    assert page.blocks[0].bbox[:2] == pytest.approx((200, 605), abs=25)


def png_claiming(width, height):
    data = bytearray(encoded(PAGE))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    "content, limits, code, remedy",
    [
        (b"", Limits(), "empty_file", "again"),
        (b"BM is how this note begins, and it is no bitmap", Limits(), "unsupported_type", "Convert"),
        (
            b"a.pdf".ljust(257, b"\0") + b"ustar, an archive that holds %PDF-1.4",
            Limits(),
            "unsupported_type",
            "Convert",
        ),
        (b"%PDF-1.7 and nothing more", Limits(), "unreadable", "qpdf"),
        (png_claiming(60_000, 60_000), Limits(), "too_many_pixels", "--max-megapixels"),
        (numbered_pdf(3), Limits(pages=2), "too_many_pages", "--max-pages"),
        (encoded(PAGE), Limits(file_bytes=100), "file_too_large", "--max-file-mb"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_comes_before_decoding_and_names_the_remedy(saved, content, limits, code, remedy):
    with pytest.raises(OcrmillError, match=remedy) as refusal:
        inspect_file(Source(saved(content)), limits)
    assert refusal.value.code == code


def test_the_limits_let_real_use_pass(saved):
    assert inspect_file(Source(saved(png_claiming(9000, 9000))), Limits()).pixels == 81_000_000
    assert inspect_file(Source(saved(numbered_pdf(2000))), Limits()).page_count == 2000


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "JPEG2000", "PDF"])
def test_damage_gives_a_page_or_a_clear_error(saved, format):
    chance, refusals = random.Random(format), 0
    original = numbered_pdf(2) if format == "PDF" else encoded(PAGE.reduce(6), format)
    for _ in range(60):
        data = bytearray(original[: chance.choice([len(original), chance.randrange(1, len(original))])])
        for _ in range(chance.randrange(4)):
            data[chance.randrange(min(len(data), chance.choice([64, 10**6])))] = chance.randrange(256)
        source, limits = Source(saved(data)), Limits(pixels=10**6)
        try:
            load_page(PageTask(source, inspect_file(source, limits).page_count, limits=limits))
        except OcrmillError as error:
            assert 400 <= error.http_status < 500, base64.b64encode(data)
            refusals += 1
    assert refusals


def test_a_pillow_without_avif_is_named(saved, monkeypatch):
    path = saved(encoded(PAGE, "AVIF"))
    images.set_up_pillow()
    monkeypatch.delitem(Image.OPEN, "AVIF")
    with pytest.raises(OcrmillError, match="install pillow-avif-plugin"):
        load_page(PageTask(Source(path), 1))
