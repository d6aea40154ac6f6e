"""Pixels, geometry and ink: what every stage does to a picture, without any model."""

from ocrmill.ocr.image.geometry import (
    Frame,
    Rect,
    bounds,
    corners,
    crop_quad,
    elongation,
    enclosing,
    overlap,
    part_of,
    quad_angle,
    quad_of_rect,
    quad_size,
    scaled,
    set_outline,
    turned,
)
from ocrmill.ocr.image.ink import Ink, marks_in, row_quad, side_by_side
from ocrmill.ocr.image.pixels import (
    PageImage,
    Pixels,
    Points,
    as_pixels,
    painted_over,
    paper_colour,
    percentiles,
    resize,
    stretched,
    sums_within,
    to_grey,
    without_unused_colour,
)
from ocrmill.ocr.image.png import encode_png
from ocrmill.ocr.image.warp import Warp, axes_of
