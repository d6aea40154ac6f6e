"""An image's PDF looks as the image does, loses nothing of it, and stays about its size."""

import io
import struct

import cv2
import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image, ImageCms

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.decode.files import load_page
from tests.support.documents import encoded, prose_image, tiff_of
from tests.support.pictures import KINDS, exif, photo
from tests.support.results import exported, page_of


def pdf_of(path, count=1, **options):
    return exported("pdf", *(page_of(number=number + 1) for number in range(count)), path=path, **options)


def pictures_in(content, page=0):
    pdf = pikepdf.open(io.BytesIO(content))
    return pdf, list(pdf.pages[page].Resources.XObject.values())


def difference(content, path, number=1):
    """The mean, in grey levels, between the page as PDFium draws it and the image as it was read."""
    wanted = np.asarray(Image.fromarray(load_page(PageTask(Source(path), number)).highres).convert("RGB"))
    page = pdfium.PdfDocument(content)[number - 1]
    assert page.get_width() / page.get_height() == pytest.approx(wanted.shape[1] / wanted.shape[0], rel=0.01)
    drawn = page.render(wanted.shape[1] / page.get_width()).to_pil().convert("RGB")
    small = (np.asarray(each.resize((60, 40), Image.BOX), float) for each in (drawn, Image.fromarray(wanted)))
    return np.abs(np.subtract(*small)).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_it_looks_the_same_and_stays_about_its_size(kind, saved):
    make, most_growth = KINDS[kind]
    path = saved(make())
    content = pdf_of(path)
    assert difference(content, path) < (20 if "cmyk" in kind else 3)  # a viewer has its own idea of the inks
    assert len(content) < most_growth * path.stat().st_size + 2000


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "format, options", [("JPEG", {}), ("PNG", {}), ("TIFF", {"compression": "jpeg"}), ("TIFF", {})]
)
def test_every_orientation_is_shown_by_the_page(format, options, orientation, saved):
    path = saved(encoded(photo().reduce(3), format, exif=exif({ExifTags.Base.Orientation: orientation}), **options))
    assert difference(pdf_of(path), path) < 3


@pytest.mark.parametrize("kind", ["jpeg", "progressive jpeg", "cmyk jpeg", "jpeg 2000", "bare jpeg 2000"])
def test_compressed_data_goes_in_untouched(kind, saved):
    original = KINDS[kind][0]()
    first_scan = original.index(b"\xff\x90\0\x0a" if "2000" in kind else b"\xff\xda")
    assert original[first_scan:] in pdf_of(saved(original))


def with_all_that_a_camera_adds(kind):
    place = exif({ExifTags.IFD.GPSInfo: {ExifTags.GPS.GPSAreaInformation: "private"}})
    if kind == "webp":
        return encoded(photo(), "WEBP", quality=5, exif=place, xmp=b"private")
    if kind == "jpeg 2000":
        jp2 = encoded(photo(), "JPEG2000", comment=b"private")
        at, extra = jp2.index(b"jp2c") - 4, b"\0\0\0\x0fxml private"
        return jp2[:at] + extra + jp2[at:] + extra
    jpeg = encoded(photo(), "JPEG", exif=place, comment=b"private", progressive=kind == "progressive jpeg")
    last_scan = jpeg.rindex(b"\xff\xda")
    return jpeg[:last_scan] + b"\xff\xed\0\x09private" + jpeg[last_scan:] + b"a private film\xff\xd9"


@pytest.mark.parametrize("kind", ["jpeg", "progressive jpeg", "jpeg 2000", "webp"])
def test_only_what_draws_a_photograph_goes_into_its_pdf(kind, saved):
    original = with_all_that_a_camera_adds(kind)
    content = pdf_of(path := saved(original))
    assert b"private" in original and b"private" not in content and b"Exif" not in content
    assert difference(content, path) < 3


def test_the_strips_of_a_jpeg_tiff_become_one_picture_with_the_same_pixels(saved):
    original = KINDS["jpeg tiff"][0]()
    assert len(Image.open(io.BytesIO(original)).tag_v2[273]) > 8  # so the restart markers start over
    _pdf, (picture,) = pictures_in(pdf_of(saved(original)))
    assert np.array_equal(Image.open(io.BytesIO(picture.read_raw_bytes())), Image.open(io.BytesIO(original)))


@pytest.mark.parametrize("kind", ["png", "palette png", "lzw tiff", "g4 tiff", "lossless webp", "bmp"])
def test_a_lossless_scan_keeps_every_pixel(kind, saved):
    original = KINDS[kind][0]()
    _pdf, (picture,) = pictures_in(pdf_of(saved(original)))
    kept = pikepdf.PdfImage(picture).as_pil_image()
    assert np.array_equal(kept.convert("RGB"), Image.open(io.BytesIO(original)).convert("RGB"))


@pytest.mark.parametrize("channels, most", [(1, 65535), (3, 65535), (1, 4095), (3, 4095)])
def test_sixteen_bits_stay_sixteen(channels, most, saved):
    values = np.random.default_rng(1).integers(0, most, (40, 60, channels), np.uint16, endpoint=True)
    _pdf, (picture,) = pictures_in(pdf_of(saved(cv2.imencode(".tif", values)[1].tobytes())))
    kept = np.frombuffer(picture.read_bytes(), ">u2").reshape(values.shape)
    assert np.array_equal(kept[..., ::-1], values * (65536 // (most + 1)))


def test_sixteen_bits_in_which_zero_is_white_are_no_negative(saved):
    tiff = encoded(Image.fromarray(np.array([[0, 65535]] * 8, np.uint16)), "TIFF")
    black_is_zero, white_is_zero = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    _pdf, (picture,) = pictures_in(pdf_of(saved(tiff.replace(black_is_zero, white_is_zero))))
    assert picture.read_bytes()[:4] == b"\xff\xff\0\0"


def test_a_scan_too_large_to_read_whole_is_kept_whole(saved):
    _pdf, (picture,) = pictures_in(
        pdf_of(saved(encoded(Image.new("1", (7000, 6000), 1), "TIFF", compression="group4")))
    )
    assert (picture.Width, picture.Height) == (7000, 6000)


def test_each_page_of_a_tiff_is_its_own(saved):
    path = saved(tiff_of([photo(), prose_image()], compression="jpeg"))
    content = pdf_of(path, 2)
    assert difference(content, path, 1) < 3 and difference(content, path, 2) < 3


def test_a_colour_profile_is_kept(saved):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    _pdf, (picture,) = pictures_in(pdf_of(saved(encoded(photo(), "JPEG", icc_profile=profile))))
    assert picture.ColorSpace[1].read_bytes() == profile


def test_of_a_pair_the_larger_goes_in():
    pair = Source(EXAMPLES / "report.png", EXAMPLES / "report-lowres.png")
    _pdf, (picture,) = pictures_in(exported("pdf", page_of(), source=pair))
    assert picture.Width == Image.open(pair.path).width


@pytest.mark.parametrize(
    "size, options, inches",
    [
        ((3024, 4032), {"dpi": (72, 72)}, (8.5, 11.4)),
        ((3024, 4032), {}, (8.5, 11.4)),
        (
            (3024, 4032),
            {"dpi": (180, 180), "exif": exif({ExifTags.IFD.Exif: {ExifTags.Base.FocalLength: 4.2}})},
            (8.5, 11.4),
        ),
        ((3600, 4800), {"dpi": (150, 150)}, (24, 32)),
        ((612, 792), {"dpi": (72, 72)}, (8.5, 11)),
    ],
    ids=["a phone's", "no resolution", "a camera's", "a scanned map", "really 72 dpi"],
)
def test_the_page_has_a_sensible_size(size, options, inches, saved):
    page = pdfium.PdfDocument(pdf_of(saved(encoded(Image.new("L", size), "JPEG", **options))))[0]
    assert np.divide(page.get_size(), 72) == pytest.approx(inches, abs=0.06)


def test_the_tiles_of_a_jpeg_tiff_are_laid_side_by_side(saved):
    image, side = photo().crop((0, 0, 300, 200)), 128
    boxes = [(x, y, x + side, y + side) for y in range(0, 200, side) for x in range(0, 300, side)]
    tiles = [encoded(image.crop(box), "JPEG", subsampling=2) for box in boxes]
    lengths = list(map(len, tiles))
    offsets = (8 + np.cumsum([0, *lengths[:-1]])).tolist()
    lists, start = [[8, 8, 8], offsets, lengths], 8 + sum(lengths)
    tags = {256: 300, 257: 200, 258: lists[0], 259: 7, 262: 6, 277: 3, 322: side, 323: side, 324: offsets, 325: lengths}
    arrays, entries = b"", b""
    for tag, value in tags.items():
        is_list = isinstance(value, list)
        entries += struct.pack("<HHII", tag, 4, len(value) if is_list else 1, start + len(arrays) if is_list else value)
        arrays += struct.pack(f"<{len(value)}I", *value) if is_list else b""
    head = struct.pack("<4sI", b"II*\0", start + len(arrays))
    path = saved(head + b"".join(tiles) + arrays + struct.pack("<H", len(tags)) + entries + bytes(4))
    content = pdf_of(path)
    assert difference(content, path) < 3 and all(tile[2:] in content for tile in tiles)
