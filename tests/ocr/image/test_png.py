import io

import numpy as np
import pytest
from PIL import Image

from ocrmill.ocr.image import encode_png


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (37, 501), (501, 37, 3)])
def test_a_png_holds_exactly_the_pixels_of_any_crop_or_turn(shape):
    page = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for pixels in (page, np.rot90(page), page[::2, ::3]):
        png = encode_png(pixels)
        Image.open(io.BytesIO(png)).verify()  # This checks each chunk's CRC.
        assert np.array_equal(Image.open(io.BytesIO(png)), pixels)
