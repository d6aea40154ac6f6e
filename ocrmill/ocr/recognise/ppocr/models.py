"""Loads PP-OCR models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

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

_CLEAR_LEAD = 9  # This is in standard deviations. On rendered lines, a step with a Chinese character stayed under 8.
_MAYBE_HAN = 0.05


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


class SplitRecogniser:
    """Runs the bundled recogniser's body apart from its head, which is chosen for each line."""

    def __init__(self, models: list[bytes], characters: list[str], is_han: NDArray[np.bool_]) -> None:
        self.body, self._head, self._small_head = map(Network, models)
        self.alphabet, self._small_alphabet = Alphabet(characters), Alphabet(list(compress(characters, ~is_han)))
        self._han = is_han.astype(np.float32)

    def probabilities(self, states: NDArray[np.float32], looks_latin: bool) -> tuple[NDArray[np.float32], Alphabet]:
        """Spares a Latin line the Chinese characters, which are six in seven of the classes and a sixth of the time.

        A lone, simple one looks Latin too. So the whole head still sees the steps at which no other class stands out.
        """
        if looks_latin:
            probabilities, leads = self._small_head.run(states)
            weak = states[leads[:, 0] < _CLEAR_LEAD]
            if not len(weak) or (self._head.run(weak)[0] @ self._han).max() < _MAYBE_HAN:
                return probabilities, self._small_alphabet
        return self._head.run(states)[0], self.alphabet


@dataclass(frozen=True)
class Models:
    detector: Network
    quick: SplitRecogniser  # It also tells a line's script, whichever model reads the line.
    full: SplitRecogniser
    latin: Network
    latin_alphabet: Alphabet
    own: Path | None  # This recogniser from the folder takes the place of the bundled ones.
    folder: Path | None

    @property
    def alphabet(self) -> Alphabet:
        return load_recogniser(self.own)[1] if self.own else self.full.alphabet


@cache
def load_models(folder: Path | None) -> Models:
    from ocrmill.ocr.recognise.ppocr.graph import without_subnormals
    from ocrmill.ocr.recognise.ppocr.quick_detector import quick_detector

    main, others = recognisers_in(folder)
    own = None if main == bundled("rec") else main
    with _blaming(folder):
        given = model_files(folder)[0]
        detector = Network(quick_detector(given) if given == bundled("det") else without_subnormals(given))
        (_,) = detector(np.zeros((64, 64), np.uint8))
    for path in filter(None, [*others, own]):  # A fault in one shows now, and not on some later page.
        load_recogniser(path)
    (quick, full), latin = _load_bundled(), Network(LATIN_RECOGNISER)
    return Models(detector, quick, full, latin, Alphabet(["", *latin.characters]), own, folder)


def _load_bundled() -> tuple[SplitRecogniser, SplitRecogniser]:
    from ocrmill.ocr.recognise.ppocr.graph import Graph
    from ocrmill.ocr.recognise.ppocr.split_recogniser import full_recogniser, quick_recogniser

    graph = Graph(bundled("rec"))
    characters = ["", *characters_in(graph.metadata["character"]), " "]
    is_han = np.array(["\u3400" <= char <= "\u9fff" for char in characters])
    full = SplitRecogniser(full_recogniser(graph, is_han), characters, is_han)  # The quick one then edits the graph.
    return SplitRecogniser(quick_recogniser(graph, is_han), characters, is_han), full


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
