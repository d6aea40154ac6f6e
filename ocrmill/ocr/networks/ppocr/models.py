"""Loads PP-OCR models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels
from ocrmill.ocr.networks.line import LINE_HEIGHT
from ocrmill.ocr.networks.ppocr.decoding import Alphabet
from ocrmill.ocr.networks.ppocr.files import (
    FAST_RECOGNISER,
    LATIN_HEAD,
    bad_folder,
    bundled,
    characters_of,
    model_files,
    recognisers_in,
)

_NEGLIGIBLE = 1e-15  # The product of two weights above this is still a normal float.


class Network:
    """Runs one ONNX model on one thread. Several threads may call it at once."""

    def __init__(self, path: Path) -> None:
        import onnxruntime  # Only workers pay for this import.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # No two inputs have the same shape.
        options.log_severity_level = 3
        model = without_subnormals(onnx.load(path)).SerializeToString()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        height = self._input.shape[2]
        self.height = height if isinstance(height, int) and height > 0 else LINE_HEIGHT

    def __call__(self, pixels: Pixels) -> list[NDArray[Any]]:
        planes = np.empty((1 if self._input.shape[1] == 1 else 3, *pixels.shape[:2]), dtype=np.float32)
        planes[:] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # The models were trained on BGR.
        planes *= 2 / 255
        planes -= 1
        return self.run(planes)

    def run(self, planes: NDArray[np.float32]) -> list[NDArray[Any]]:
        return [output[0] for output in self._session.run(None, {self._input.name: planes[None]})]


@dataclass(frozen=True)
class Models:
    detector: Network
    fast: Network  # It also tells a line's script, whichever model reads the line.
    latin: Network  # This is a second head, which takes what `fast` has before its last stage.
    latin_alphabet: list[str]
    full: Path  # This is the bundled recogniser, or the folder's own.
    folder: Path | None

    @cached_property
    def has_own_recogniser(self) -> bool:
        return self.full != bundled("rec")

    @cached_property
    def latin_characters(self) -> frozenset[str]:
        return frozenset(self.latin_alphabet)

    @cached_property
    def alphabet(self) -> Alphabet:
        return load_recogniser(self.full)[1]


@cache
def load_models(folder: Path | None) -> Models:
    main, others = recognisers_in(folder)
    with _as_bad_folder(folder):
        detector = Network(model_files(folder)[0])
        (_,) = detector(np.zeros((64, 64), np.uint8))[0]
    for path in (*others, main):  # A fault in one shows now, and not on some later page.
        load_recogniser(path)
    latin_alphabet = ["", *characters_of(LATIN_HEAD), " "]
    return Models(detector, Network(FAST_RECOGNISER), Network(LATIN_HEAD), latin_alphabet, main, folder)


@cache
def load_recogniser(path: Path) -> tuple[Network, Alphabet]:
    with _as_bad_folder(path.parent):
        network = Network(path)
        _, class_count = network(np.zeros((network.height, 64), np.uint8))[0].shape
    characters = characters_of(path)
    if len(characters) - characters.count(" ") == class_count - 2:  # Then lines of spaces are only empty lines.
        characters = [character for character in characters if character != " "]
    alphabet = Alphabet(["", *characters, " "])  # CTC's blank comes first, and a space last.
    if class_count not in (len(alphabet), len(alphabet) - 1):
        cause = f"{path.name} has {class_count} classes, and its dictionary {len(alphabet) - 2}"
        raise bad_folder(path.parent, f"{cause}. Put its own inference.yml or dictionary .txt beside it")
    return network, alphabet


def without_subnormals(model: onnx.ModelProto) -> onnx.ModelProto:
    """Zeroes the subnormal weights of dead channels, which Intel's CPUs multiply very slowly."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            weights = onnx.numpy_helper.to_array(tensor)
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights * (abs(weights) >= _NEGLIGIBLE), tensor.name))
    return model


@contextmanager
def _as_bad_folder(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise bad_folder(folder, f"a model in it does not run as PP-OCR: {str(error)[:200]}") from error
