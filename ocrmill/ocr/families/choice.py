"""Tells which family a model belongs to."""

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.families.family import Family, FamilyName
from ocrmill.ocr.families.granite import GraniteDocling
from ocrmill.ocr.families.surya import Surya, SuryaMode


def choose_family(chosen: FamilyName | None, surya_mode: SuryaMode, *model_names: str) -> Family:
    """Returns the family that the user chose, or else the first whose name is part of one of the model's."""
    for name in [chosen] if chosen else model_names:
        for family in (Surya(surya_mode), GraniteDocling()):
            if family.name in name.lower().replace("_", "-"):
                return family
    raise OcrmillError(
        "bad_settings", f"How to talk to {model_names[0]} is not known. Set --model-family to surya or granite-docling."
    )
