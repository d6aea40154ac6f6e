"""Makes a PDF of an image file, a page at a time. pikepdf would hold every picture in memory until the end."""

import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from PIL import ExifTags, Image
from PIL import TiffImagePlugin as tiff

from ocrmill.ocr import Limits, OcrmillError, Page, PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.decode.images import ORIENTATIONS, check_size, opened_image, orientation, resolution, shown_size
from ocrmill.ocr.decode.pdfs import RENDER_DPI
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.decode.typeset import DPI
from ocrmill.ocr.formats.pdf.carry_over import copy_compressed_data
from ocrmill.ocr.formats.pdf.encode import encode_picture
from ocrmill.ocr.formats.pdf.picture import Picture

_MAX_POINTS = 14_400  # PDF allows no longer side.
_A4_AREA = 595.3 * 841.9
_MAX_SCREEN_DPI = 96  # Programs write 72 or 96 where they know no resolution.
_PAGE_TREE = 1
_DEVICE_COLOURS = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}
_PROFILE_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}


class _PdfWriter:
    def __init__(self, out: BinaryIO) -> None:
        self._out, self._offsets = out, [0]  # The page tree has the first number, and is written last.
        out.write(b"%PDF-1.5\n")

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Writes a dictionary or a stream, and returns a reference to it."""
        self._offsets += [] if number else [0]
        number = number or len(self._offsets)
        self._offsets[number - 1] = self._out.tell()
        if stream is None:
            self._out.write(f"{number} 0 obj\n<<{entries}>>\nendobj\n".encode())
        else:
            head = f"{number} 0 obj\n<<{entries} /Length {len(stream)}>>\nstream\n"
            self._out.writelines([head.encode(), stream, b"\nendstream\nendobj\n"])
        return f"{number} 0 R"

    def finish(self, pages: list[str]) -> None:
        tree = self.add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=_PAGE_TREE)
        root, size = self.add(f"/Type /Catalog /Pages {tree}"), len(self._offsets) + 1
        rows = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets)
        trailer = f"trailer\n<</Size {size} /Root {root}>>\nstartxref\n{self._out.tell()}\n%%EOF\n"
        self._out.write(f"xref\n0 {size}\n0000000000 65535 f \n{rows}{trailer}".encode())


class PicturePages:
    def __init__(self, source: Source, limits: Limits, for_pdfa: bool) -> None:
        self._source, self._limits, self._for_pdfa = source, limits, for_pdfa
        self._profiles: dict[bytes, str] = {}

    def write(self, pages: Iterable[Page], out: BinaryIO) -> None:
        self._writer = writer = _PdfWriter(out)
        writer.finish([writer.add(f"/Type /Page /Parent {_PAGE_TREE} 0 R {self._sheet(page)}") for page in pages])

    def _sheet(self, page: Page) -> str:
        if (page.as_read or page).status == "failed":
            try:
                load_page(PageTask(self._source, page.number, limits=self._limits))
            except OcrmillError:
                return "/MediaBox [0 0 612 792] /Resources <<>>"  # An empty page keeps the others' numbers.
        source, number = self._source.locate(page.number)
        if source.is_typeset:
            with NamedTemporaryFile() as file:
                Image.fromarray(load_page(PageTask(source, number)).highres).save(file, "PNG", dpi=(DPI, DPI))
                file.flush()
                return self._picture_sheet(Source(Path(file.name)), 1)
        return self._picture_sheet(source, number)

    def _picture_sheet(self, source: Source, number: int) -> str:
        sizes = {path: shown_size(path, file_type(path), number, self._limits) for path in source.paths}
        path = max(sizes, key=sizes.__getitem__)
        with opened_image(path, file_type(path), number, self._limits) as image:
            check_size(image, self._limits)
            profile, points_per_pixel = _profile(image), _points_per_pixel(image, sizes[path])
            pictures, stored_size, (is_mirrored, turns) = self._pictures(image, path, profile)
        shown = sizes[path]
        if image.format == "PNG" and (shown[0] > shown[1]) != (stored_size[turns % 2] > stored_size[1 - turns % 2]):
            shown = shown[1], shown[0]  # Its orientation stood after its pixels.
        width, height = (max(3.0, round(side * points_per_pixel, 2)) for side in shown)
        commands = [f"q {width} 0 0 {height} 0 0 cm", *["0 1 -1 0 1 0 cm"] * turns, *["-1 0 0 1 1 0 cm"] * is_mirrored]
        names = []
        for index, picture in enumerate(pictures):
            names.append(f"/Picture{index} {self._add(picture, profile)}")
            commands.append(f"q {_placement(picture, stored_size)} cm /Picture{index} Do Q")
        contents = self._writer.add("", "\n".join([*commands, "Q"]).encode())
        return f"/MediaBox [0 0 {width} {height}] /Resources <</XObject <<{' '.join(names)}>>>> /Contents {contents}"

    def _pictures(
        self, image: Image.Image, path: Path, profile: bytes
    ) -> tuple[list[Picture], tuple[int, int], tuple[int, int]]:
        """Gives the pictures, the size that they cover together, and how the page must mirror and turn them."""
        keeps_cmyk = bool(profile) or not self._for_pdfa  # PDF/A allows no inks of an unknown colour.
        pictures = copy_compressed_data(image, path) if keeps_cmyk or image.mode != "CMYK" else []
        if pictures and isinstance(image, tiff.TiffImageFile):
            tags = image.tag_v2
            turned = ORIENTATIONS.get(tags.get(ExifTags.Base.Orientation, 1), (0, 0))
            return pictures, (tags[tiff.IMAGEWIDTH], tags[tiff.IMAGELENGTH]), turned
        (picture,) = pictures or [encode_picture(image, path, keeps_cmyk)]
        if image.format == "PNG":
            image.load()
        return [picture], picture.size, orientation(image)

    def _add(self, picture: Picture, profile: bytes) -> str:
        colours = _DEVICE_COLOURS[picture.colour_channels]
        if _PROFILE_CHANNELS.get(profile[16:20]) == picture.colour_channels:
            if profile not in self._profiles:
                entries = f"/N {picture.colour_channels} /Filter /FlateDecode"
                self._profiles[profile] = self._writer.add(entries, zlib.compress(profile))
            colours = f"[/ICCBased {self._profiles[profile]}]"
        if picture.palette:
            colours = f"[/Indexed {colours} {len(picture.palette) // 3 - 1} <{picture.palette.hex()}>]"
        # A JPEG 2000 states its own colours and depth.
        samples = f"/ColorSpace {colours} /BitsPerComponent {picture.bits}" if picture.bits else ""
        size = f"/Width {picture.size[0]} /Height {picture.size[1]}"
        return self._writer.add(f"/Type /XObject /Subtype /Image {size} {samples} {picture.codec}", picture.data)


def _placement(picture: Picture, whole: tuple[int, int]) -> str:
    (width, height), (x, y) = ((across / whole[0], down / whole[1]) for across, down in (picture.size, picture.at))
    return f"{width:.7f} 0 0 {height:.7f} {x:.7f} {1 - y - height:.7f}"


def _profile(image: Image.Image) -> bytes:
    """Gives the colour profile, if it is whole and of a kind that PDF takes."""
    profile = image.info.get("icc_profile")
    if not isinstance(profile, bytes) or profile[36:40] != b"acsp" or int.from_bytes(profile[:4]) > len(profile):
        return b""
    return profile if profile[8] <= 4 and profile[12:16] in (b"scnr", b"mntr", b"prtr", b"spac") else b""


def _points_per_pixel(image: Image.Image, size: tuple[int, int]) -> float:
    """Believes a scanner's resolution. A camera's or a screen's says nothing of the paper, so A4's area is the most."""
    dpi = max(resolution(image))
    scale = min(72 / (dpi or RENDER_DPI), _MAX_POINTS / max(size))
    if dpi > _MAX_SCREEN_DPI and not _is_from_a_camera(image):
        return scale
    return min(scale, math.sqrt(_A4_AREA / math.prod(size)))


def _is_from_a_camera(image: Image.Image) -> bool:
    """Leaves TIFFs out: a camera's comes from a copy stand, whose operator has set the resolution."""
    try:
        return "exif" in image.info and ExifTags.Base.FocalLength in image.getexif().get_ifd(ExifTags.IFD.Exif)
    except Exception:  # Damaged metadata does not spoil the picture.
        return False
