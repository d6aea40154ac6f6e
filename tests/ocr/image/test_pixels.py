import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from ocrmill.ocr.image import percentiles


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=30)))
def test_percentiles_are_those_of_numpy(grey):
    percents = 0, 1, 50, 60, 99, 100
    assert percentiles(grey, percents) == pytest.approx(np.percentile(grey, percents), abs=1e-9)
