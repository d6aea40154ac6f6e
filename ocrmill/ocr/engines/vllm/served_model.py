"""Picks the model to talk to from those that a server lists."""

import json
from dataclasses import dataclass

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.vllm.stream import one_line
from ocrmill.ocr.families.choice import family_name_in


@dataclass(frozen=True)
class ServedModel:
    id: str
    root: str  # This is the checkpoint behind an alias.
    context: int | None
    is_sglang: bool = False


def pick_model(listing: bytes, wanted: str | None, server: str) -> ServedModel:
    """Picks the wanted model, or else the only likely one. Raises if there is no such model.

    Ollama and LM Studio list every model that they have, so the first need not be the one meant.
    """
    try:
        entries = json.loads(listing)["data"]
        models = {
            ServedModel(
                str(entry["id"]),
                one_line(str(entry.get("root") or entry["id"])),
                int(entry.get("max_model_len") or 0) or None,
                entry.get("owned_by") == "sglang",
            ): bool(entry.get("parent"))
            for entry in entries
        }
    except (ValueError, KeyError, TypeError) as error:
        raise OcrmillError("bad_settings", f"{server} does not list models as vLLM does. Check --vllm-url.") from error
    if wanted:
        chosen = [model for model in models if wanted in (model.id, model.root)][:1]
    else:
        bases = [model for model, is_an_adapter in models.items() if not is_an_adapter]
        chosen = [model for model in bases if family_name_in(model.root) or family_name_in(model.id)] or bases
    if len({model.root for model in chosen}) == 1:
        return chosen[0]
    served = one_line(", ".join(model.id for model in models)) or "no model"
    remedy = f", not {wanted}. Check --model." if wanted else ". Name the one to use with --model."
    raise OcrmillError("bad_settings", f"vLLM at {server} serves {served}{remedy}")
