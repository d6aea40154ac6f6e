"""Loads the weights of the small networks that run on NumPy."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


@cache
def load_weights(path: Path, dtype: DTypeLike) -> dict[str, NDArray[Any]]:
    with np.load(path) as stored:
        return {name: stored[name].astype(dtype) for name in stored.files}
