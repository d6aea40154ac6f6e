"""Loads PP-OCR models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels
from ocrmill.ocr.recognise.ppocr.accents import Alphabet
from ocrmill.ocr.recognise.ppocr.files import (
    LATIN_RECOGNISER,
    bad_folder,
    bundled,
    characters_in,
    characters_of,
    model_files,
    recognisers_in,
)


class Network:
    """Runs one ONNX model on one thread. Several threads may call it at once."""

    def __init__(self, model: Path | bytes) -> None:
        import onnxruntime  # Only workers pay for this import.

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # No two inputs have the same shape.
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self.session.get_inputs()[0]

    @property
    def fixed_height(self) -> int | None:
        height = self._input.shape[2]
        return height if isinstance(height, int) and height > 0 else None

    @property
    def characters(self) -> list[str]:
        """Gives the alphabet that is stored in the model, if there is one."""
        return characters_in(self.session.get_modelmeta().custom_metadata_map.get("character", ""))

    def __call__(self, pixels: Pixels) -> NDArray[Any]:
        return self.outputs(pixels)[0]

    def outputs(self, pixels: Pixels) -> list[NDArray[Any]]:
        planes = np.empty((1 if self._input.shape[1] == 1 else 3, *pixels.shape[:2]), dtype=np.float32)
        planes[:] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # The models were trained on BGR.
        planes *= 2 / 255
        planes -= 1
        return self.run(planes)

    def run(self, tensor: NDArray[np.float32]) -> list[NDArray[Any]]:
        return [output[0] for output in self.session.run(None, {self._input.name: tensor[None]})]


class Head(NamedTuple):
    """Turns the quick recogniser's states into the probabilities of an alphabet."""

    network: Network
    alphabet: Alphabet


@dataclass(frozen=True)
class Models:
    detector: Network
    recogniser: Network
    alphabet: Alphabet
    bundled_quick: Network  # It also tells a line's script, whichever model reads the line.
    whole_head: Head
    head_without_han: Head
    latin: Network
    latin_alphabet: Alphabet
    is_bundled: bool
    folder: Path | None


@cache
def load_models(folder: Path | None) -> Models:
    from ocrmill.ocr.recognise.ppocr.graph import without_subnormals
    from ocrmill.ocr.recognise.ppocr.quick_detector import quick_detector

    main, others = recognisers_in(folder)
    with _blaming(folder):
        given = model_files(folder)[0]
        detector = Network(quick_detector(given) if given == bundled("det") else without_subnormals(given))
        (_,) = detector(np.zeros((64, 64), np.uint8))
    for path in others:  # A fault in one shows now, and not on some later page.
        load_recogniser(path)
    (recogniser, alphabet), latin = load_recogniser(main), Network(LATIN_RECOGNISER)
    latin_alphabet, is_bundled = Alphabet(["", *latin.characters]), main == bundled("rec")
    return Models(detector, recogniser, alphabet, *_load_quick(), latin, latin_alphabet, is_bundled, folder)


def _load_quick() -> tuple[Network, Head, Head]:
    from ocrmill.ocr.recognise.ppocr.quick_recogniser import quick_recogniser

    _, whole = load_recogniser(bundled("rec"))
    others = [index for index, char in enumerate(whole) if not "\u3400" <= char <= "\u9fff"]
    body, *heads = map(Network, quick_recogniser(bundled("rec"), list(range(len(whole))), others))
    return body, Head(heads[0], whole), Head(heads[1], Alphabet([whole[index] for index in others]))


@cache
def load_recogniser(path: Path) -> tuple[Network, Alphabet]:
    with _blaming(path.parent):
        network = Network(path)
        _, class_count = network(np.zeros((network.fixed_height or 48, 64), np.uint8)).shape
    characters = network.characters or characters_of(path)
    if len(characters) - characters.count(" ") == class_count - 2:  # Then lines of spaces are only empty lines.
        characters = [character for character in characters if character != " "]
    alphabet = Alphabet(["", *characters, " "])  # CTC's blank comes first, and a space last.
    if class_count not in (len(alphabet), len(alphabet) - 1):
        cause = f"{path.name} has {class_count} classes, and its dictionary {len(alphabet) - 2}"
        raise bad_folder(path.parent, f"{cause}. Put its own inference.yml or dictionary .txt beside it")
    return network, alphabet


@contextmanager
def _blaming(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise bad_folder(folder, f"a model in it does not run as PP-OCR: {str(error)[:200]}") from error
