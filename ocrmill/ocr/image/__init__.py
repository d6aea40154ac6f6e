"""Pixels, geometry and ink: what every stage does to a picture, without any model."""

from ocrmill.ocr.image.geometry import (
    Frame,
    Rect,
    corners,
    crop_quad,
    elongation,
    enclosing,
    quad_angle,
    quad_of_rect,
    quad_size,
    turned,
)
from ocrmill.ocr.image.ink import Ink
from ocrmill.ocr.image.pixels import (
    PageImage,
    Pixels,
    Points,
    as_pixels,
    paper_colour,
    resize,
    to_grey,
    without_unused_colour,
)
