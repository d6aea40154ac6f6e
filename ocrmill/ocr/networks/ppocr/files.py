"""Finds PP-OCR's model files and their alphabets: those that come with RapidOCR, and a folder of the user's."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import yaml

from ocrmill.ocr import OcrmillError, is_cjk
from ocrmill.ocr.languages import SCRIPTS, VIETNAMESE

FAST_RECOGNISER = Path(__file__).with_name("fast.onnx")  # `scripts/training/fast_recogniser.py` makes it.
LATIN_HEAD = Path(__file__).with_name("latin.onnx")  # `scripts/training/latin_head.py` makes it.

_WHOLE_ALPHABET = 22  # Hebrew has the fewest letters.
_CHINESE_MODEL = 2000  # A model with more Chinese characters than this is meant for them.
_MARKED_LETTERS = {"Greek": "άέήίόύώ", VIETNAMESE: "ộợừẫ"}  # Many models have only the rest of these.


@cache
def bundled(role: str) -> Path:
    package = find_spec("rapidocr")
    if package is None or package.origin is None:
        raise OcrmillError("bad_settings", "The rapidocr package is missing. Install ocrmill again.")
    return Path(package.origin).parent / "models" / f"PP-OCRv6_{role}_small.onnx"


def model_files(folder: Path | None) -> tuple[Path, ...]:
    """Finds the detector, and then the folder's recognisers or else the bundled one."""
    if folder is None:
        return bundled("det"), bundled("rec")
    detectors, recognisers = _find(folder, "det"), _find(folder, "rec")
    if not (detectors or recognisers):
        raise bad_folder(folder, "it holds no .onnx file with `det` or `rec` in its name or its folder's")
    if len(detectors) > 1:
        raise bad_folder(folder, f"it holds {len(detectors)} `det` models. Keep one")
    return *(detectors or [bundled("det")]), *(recognisers or [bundled("rec")])


@cache
def recognisers_in(folder: Path | None) -> tuple[Path, dict[Path, list[str]]]:
    """Gives the recogniser of Latin and Chinese, and the others with their scripts."""
    own = [path for path in model_files(folder)[1:] if path != bundled("rec")]
    characters = {path: characters_of(path) for path in own}
    scripts = {path: _scripts_of(characters[path]) for path in own}
    main = [path for path in own if _is_a_main_model(characters[path], scripts[path])]
    if len(main) > 1:
        raise bad_folder(folder, f"it holds {len(main)} `rec` models for Latin or Chinese. Keep one")
    return (main or [bundled("rec")])[0], {path: names for path, names in scripts.items() if names}


def name_of(path: Path) -> str:
    """PaddlePaddle's own models are all `inference.onnx`, in named folders."""
    return path.parent.resolve().name if path.stem in ("inference", "model") else path.stem


def characters_of(path: Path) -> list[str]:
    import onnx  # Only workers, and whoever gives a folder, pay for this import.

    try:
        text = {entry.key: entry.value for entry in onnx.load(path).metadata_props}.get("character", "")
    except Exception as error:
        raise bad_folder(path.parent, f"{path.name} does not run as PP-OCR: {str(error)[:200]}") from error
    config = path.with_name("inference.yml")
    try:
        if not text and config.exists():
            return [str(c) for c in yaml.safe_load(config.read_bytes())["PostProcess"]["character_dict"]]
        dictionaries = sorted(
            path.parent.glob("[!.]*.txt"), key=lambda p: (p.stem != path.stem, "dict" not in p.name.lower())
        )
        if not text and dictionaries:
            data = dictionaries[0].read_bytes()
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (KeyError, TypeError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise bad_folder(path.parent, f"its dictionary is not UTF-8 text or PP-OCR's YAML ({error})") from error
    # Not splitlines(), for some of the separators that it knows are characters of the alphabet.
    return [line.strip(" \t") or " " for line in text.replace("\r", "\n").split("\n") if line]


def bad_folder(folder: Path | None, cause: str) -> OcrmillError:
    return OcrmillError("bad_settings", f"--models {folder}: {cause}.")


def _find(folder: Path, role: str) -> list[Path]:
    return [p for p in sorted(folder.rglob("*.onnx")) if role in name_of(p).lower() and not p.name.startswith(".")]


def _scripts_of(characters: list[str]) -> list[str]:
    first_words = [unicodedata.name(char[0], "").partition(" ")[0] for char in characters if char.isalpha()]
    return [
        name
        for name in SCRIPTS
        if (name == VIETNAMESE or first_words.count(name.upper()) >= _WHOLE_ALPHABET)
        and set(characters).issuperset(_MARKED_LETTERS.get(name, ""))
    ]


def _is_a_main_model(characters: list[str], scripts: list[str]) -> bool:
    is_chinese = sum(is_cjk(char) for char in characters) > _CHINESE_MODEL and "Hangul" not in scripts
    return is_chinese or set(scripts) <= {VIETNAMESE}
