"""The calls that a parent sends to its inspectors. It names them without importing the decoders, which is slow."""

from ocrmill.ocr import InspectedFile, Limits, Source


def warm_up() -> None:
    from ocrmill.ocr.decode import images

    images.set_up_pillow()


def inspect_file(source: Source, limits: Limits) -> InspectedFile:
    from ocrmill.ocr.decode import files

    return files.inspect_file(source, limits)
