"""Finds and loads PP-OCR models: those that come with RapidOCR, or a folder of the user's."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import Pixels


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

    def __call__(self, pixels: Pixels) -> NDArray[Any]:
        planes = np.empty((1, 3, *pixels.shape[:2]), dtype=np.float32)
        planes[0] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # The models were trained on BGR.
        planes *= 2 / 255
        planes -= 1
        return np.asarray(self.session.run(None, {self._input.name: planes})[0][0])


@dataclass(frozen=True)
class Models:
    detector: Network
    recogniser: Network
    quick_recogniser: Network | None  # Only the bundled model has one, for it was measured on that.
    alphabet: list[str]


def model_files(folder: Path | None) -> tuple[Path, Path]:
    """Finds the detector and the recogniser. A folder may replace either or both."""
    detector, recogniser = _bundled("det"), _bundled("rec")
    if folder is None:
        return detector, recogniser
    own_detector, own_recogniser = _find(folder, "det"), _find(folder, "rec")
    if not (own_detector or own_recogniser):
        raise _bad_folder(folder, "it holds no .onnx file with `det` or `rec` in its name or its folder's")
    return own_detector or detector, own_recogniser or recogniser


@cache
def load_models(folder: Path | None) -> Models:
    from ocrmill.ocr.recognise.ppocr.graph import quick_recogniser

    detector_file, recogniser_file = model_files(folder)
    try:
        detector, recogniser = Network(detector_file), Network(recogniser_file)
        sample = np.zeros((recogniser.fixed_height or 48, 64), np.uint8)
        _, class_count = recogniser(sample).shape
        (_,) = detector(np.zeros((64, 64), np.uint8))
    except Exception as error:
        raise _bad_folder(folder, f"a model in it does not run as PP-OCR: {str(error)[:200]}") from error
    characters = _characters(recogniser, recogniser_file)
    if len(characters) - characters.count(" ") == class_count - 2:  # Then lines of spaces are only empty lines.
        characters = [character for character in characters if character != " "]
    alphabet = ["", *characters, " "]  # CTC's blank comes first, and a space last.
    if class_count not in (len(alphabet), len(alphabet) - 1):
        cause = f"{recogniser_file.name} has {class_count} classes, and its dictionary {len(alphabet) - 2}"
        raise _bad_folder(folder, f"{cause}. Put its own inference.yml or dictionary .txt beside it")
    quick = Network(quick_recogniser(recogniser_file)) if recogniser_file == _bundled("rec") else None
    return Models(detector, recogniser, quick, alphabet)


def _bundled(role: str) -> Path:
    package = find_spec("rapidocr")
    if package is None or package.origin is None:
        raise OcrmillError("bad_settings", "The rapidocr package is missing. Install ocrmill again.")
    return Path(package.origin).parent / "models" / f"PP-OCRv6_{role}_small.onnx"


def _find(folder: Path, role: str) -> Path | None:
    def label(path: Path) -> str:  # PaddlePaddle's own are all `inference.onnx`, in named folders.
        return (path.parent.resolve().name if path.stem in ("inference", "model") else path.stem).lower()

    found = [p for p in sorted(folder.rglob("*.onnx")) if role in label(p) and not p.name.startswith(".")]
    if len(found) > 1:
        raise _bad_folder(folder, f"it holds {len(found)} `{role}` models. Keep one")
    return found[0] if found else None


def _characters(recogniser: Network, path: Path) -> list[str]:
    config = path.with_name("inference.yml")
    text = recogniser.session.get_modelmeta().custom_metadata_map.get("character", "")
    try:
        if not text and config.exists():
            return [str(c) for c in yaml.safe_load(config.read_bytes())["PostProcess"]["character_dict"]]
        dictionaries = sorted(path.parent.glob("[!.]*.txt"), key=lambda p: "dict" not in p.name.lower())
        if not text and dictionaries:
            data = dictionaries[0].read_bytes()
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (KeyError, TypeError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise _bad_folder(path.parent, f"its dictionary is not UTF-8 text or PP-OCR's YAML ({error})") from error
    # Not splitlines(), for some of the separators that it knows are characters of the alphabet.
    return [line.strip(" \t") or " " for line in text.replace("\r", "\n").split("\n") if line]


def _bad_folder(folder: Path | None, cause: str) -> OcrmillError:
    return OcrmillError("bad_settings", f"--models {folder}: {cause}.")
