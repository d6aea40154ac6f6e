"""Pixels and geometry: what every stage does to a picture."""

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
from ocrmill.ocr.image.page_image import PageImage
from ocrmill.ocr.image.pixels import (
    Pixels,
    Points,
    as_pixels,
    component_rects,
    connected_components,
    normalise_contrast,
    painted_over,
    paper_colour,
    percentiles,
    rescale,
    resize,
    sums_within,
    to_grey,
    without_unused_colour,
)
from ocrmill.ocr.image.png import encode_png
from ocrmill.ocr.image.warp import Warp, axes_of
