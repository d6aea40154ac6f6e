"""Tells which family a model belongs to."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.families.described import DescribedFamily
from ocrmill.ocr.families.family import Family
from ocrmill.ocr.families.surya import Surya, SuryaMode

_MODELS = Path(__file__).with_name("models")
_NAMED_AFTER_THEIR_MODELS = (
    "surya",
    "granite-docling",
    "lightonocr",
    "deepseek-ocr",
    "chandra",
    "olmocr",
    "paddleocr-vl",
    "glm-ocr",
)
_LATER_SURYA = re.compile(r"surya\D{0,6}(2[.-][1-9]|[3-9])(?![0-9b])")


@dataclass(frozen=True)
class FamilyChoice:
    """Holds what the user said. A file beats a family's name, which beats the model's."""

    name: str | None = None
    file: Path | None = None
    surya_mode: SuryaMode = "page"

    def family_of(self, *model_names: str) -> Family:
        """Gives the family of a model that has these names.

        Without any model's name or other word from the user, this is Surya.
        """
        if self.file:
            return _described(self.file, "custom", model_names)
        guessed = next(filter(None, map(family_name_in, model_names)), None) if model_names else "surya"
        name = self.name or guessed
        if name is None:
            raise OcrmillError(
                "bad_settings",
                f"How to talk to {model_names[0]} is not known. Set --model-family to markdown for any vision model, "
                f"or to one of {', '.join(_NAMED_AFTER_THEIR_MODELS)}; or describe it in a --model-file.",
            )
        if name != "surya":
            return _described(_MODELS / f"{name}.toml", name, model_names)
        if later := next((model for model in model_names if _LATER_SURYA.search(_plain(Path(model).name))), None):
            raise OcrmillError(
                "bad_settings",
                f"{later} answers in a grammar that ocrmill cannot parse. "
                f"Serve {Surya.model} instead, or another model of docs/models.md, and name it with --model.",
            )
        return Surya(self.surya_mode)

    def to_start(self, model: str | None) -> tuple[str, Family]:
        """Gives the checkpoint for a vLLM of our own, and its family."""
        if not (model := model or self.family_of().model):
            raise OcrmillError("bad_settings", "This family has no model of its own. Name one with --model.")
        return model, self.family_of(model)


def family_name_in(model_name: str) -> str | None:
    """Finds the family that a model is named after.

    Looks at a path's last part first, since a folder may be named after anything.
    """
    parts = reversed(_plain(model_name).split("/"))
    return next((name for part in parts for name in _NAMED_AFTER_THEIR_MODELS if name in part), None)


def _plain(model_name: str) -> str:
    return model_name.lower().replace("_", "-")


def _described(file: Path, name: str, model_names: tuple[str, ...]) -> DescribedFamily:
    try:
        fields = tomllib.loads(file.read_text("utf-8-sig"))
        for pattern, variant in dict(fields.pop("variants", {})).items():
            if any(re.search(pattern, _plain(model), re.I) for model in model_names):
                fields |= variant
        return DescribedFamily.model_validate(fields | {"name": name})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except UnicodeError:
        cause = "It is not UTF-8. Save it as that"
    except (OSError, ValueError, TypeError, re.error) as error:
        cause = str(error)
    raise OcrmillError("bad_settings", f"--model-file {file}: {cause}. docs/models.md describes the format.")
