"""The calls that a parent sends to its inspectors. It names them without importing the decoders, which is slow."""

from ocrmill.ocr import InspectedFile, Limits, Source
from ocrmill.ocr.unpack.extraction import Extraction


def warm_up() -> None:
    from ocrmill.ocr.decode import files, images  # noqa: F401

    images.set_up_pillow()


def inspect_file(source: Source, limits: Limits) -> InspectedFile | None:
    """Gives None for a file that must first be unpacked. A zip that is past the limits is refused already here."""
    from ocrmill.ocr.decode import files
    from ocrmill.ocr.unpack import zips

    if not (inspected := files.inspect_file(source, limits)):
        zips.check_limits([source.path], Extraction(source.path.parent, limits))
    return inspected


def open_file(source: Source, found: Extraction) -> Extraction:
    from ocrmill.ocr.unpack import opening

    opening.open_file(source, found)
    return found


def separator_sheets(source: Source, numbers: range, last: int, value: str, limits: Limits) -> list[int]:
    from ocrmill.ocr.unpack import separators

    return separators.separator_sheets(source, numbers, last, value, limits)
