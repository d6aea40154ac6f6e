"""A family that is given as data: by a file in `models/`, or by the user's own `--model-file`."""

import hashlib
import math
import re
import shlex
from dataclasses import replace
from importlib import import_module
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.families.family import Answer, Ask, Family, Prompt, Reply, View, png_base64, seats_flag
from ocrmill.ocr.families.grammars.boxed_html import parse_boxed_html
from ocrmill.ocr.families.grammars.boxed_json import parse_boxed_json
from ocrmill.ocr.families.grammars.doctags import parse_doctags
from ocrmill.ocr.families.grammars.markdown import markdown_blocks, parse_markdown
from ocrmill.ocr.families.grammars.markers import parse_markers
from ocrmill.ocr.families.grammars.otsl import parse_text_or_otsl
from ocrmill.ocr.families.grammars.regions import Parsing
from ocrmill.ocr.image import resize

GRAMMARS = {
    "boxed-html": parse_boxed_html,
    "markers": parse_markers,
    "boxed-json": parse_boxed_json,
    "markdown": parse_markdown,
    "text-otsl": parse_text_or_otsl,
    "doctags": parse_doctags,
}

_FRONT_MATTER = re.compile(r"\s*---\n(?:\w+:.*(?:\n|$))+(?:-{1,3}\n?|\w*$)")
_TURNED = re.compile(r"is_rotation_valid: *false.*rotation_correction: *(90|180|270)\b", re.I | re.S)
_NOT_OF_THE_PAGE = re.compile(
    r"^\s*(?:<think>.*?)?</think>|<｜end▁of▁sentence｜>|<\|(?:im_end|endoftext|endofassistant)\|>", re.S
)


class DescribedFamily(BaseModel, Family):
    """docs/models.md explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = "custom"
    model: str | None = None
    weights_gigabytes: float = Field(0, ge=0)

    prompt: str = ""
    prompt_from: str | None = Field(None, pattern=r"^\w[\w.]*:\w+$")
    formula_prompt: str | None = None
    table_prompt: str | None = None
    reads_only_regions: bool = False
    text_first: bool = False
    shortest_side: int = Field(0, ge=0, le=8192)
    longest_side: int = Field(2048, ge=32)
    max_pixels: int | None = Field(None, ge=1024)
    side_multiple: int = Field(1, ge=1, le=256)
    max_tokens: int | None = Field(None, ge=1)
    sampling: dict[str, Any] = {"temperature": 0.0}

    grammar: Literal["boxed-html", "markers", "boxed-json", "markdown", "text-otsl", "doctags"]
    box_grid: int = Field(1000, ge=0)
    front_matter: bool = False
    drops_margins: bool = False

    flags: list[str] = Field([], alias="launch_flags")
    flags_without_bfloat16: list[str] = []
    seats_per_gigabyte: float | None = Field(None, gt=0)

    @property
    def key(self) -> str:
        """Names the family in stored results. granite-docling's were stored before families had names."""
        if self.name == "custom":
            return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:12]
        return "" if self.name == "granite-docling" else self.name

    def check_installed(self) -> None:
        try:
            self._prompt_text()
        except (ImportError, AttributeError, TypeError) as error:
            remedy = (
                f"In the ocrmill folder, run: pip install '.[{self.name}]' (for scripts/run: scripts/install-prompts)."
            )
            remedy = "Install it, or mend prompt_from in --model-file." if self.name == "custom" else remedy
            raise OcrmillError(
                "bad_settings", f"This model's prompt could not be imported from its package ({error}). {remedy}"
            ) from error

    def launch_flags(self, gpu_gigabytes: float, has_bfloat16: bool) -> list[str]:
        seats = seats_flag(self.seats_per_gigabyte * gpu_gigabytes) if self.seats_per_gigabyte else []
        return self.flags + seats + ([] if has_bfloat16 else self.flags_without_bfloat16)

    @property
    def float16_remedy(self) -> str:
        flags = shlex.join(self.flags_without_bfloat16)
        return f"Start vLLM with --dtype bfloat16, or else with {flags}." if flags else super().float16_remedy

    def begin(self, view: View) -> Ask:
        if prompt := {"table": self.table_prompt, "formula": self.formula_prompt}.get(view.kind):
            return self._ask(view, view.kind, prompt)
        return self._ask(view, "page", self._prompt_text())

    def resume(self, view: View, asked: Ask, replies: list[Reply]) -> Ask | Answer:
        (reply,), (size, rotation) = replies, asked.memo
        text = _NOT_OF_THE_PAGE.sub("", reply.text)
        front = _FRONT_MATTER.match(text) if self.front_matter else None
        if front and asked.step == "page" and (turned := _TURNED.search(front[0])):
            return self._ask(view, "turned", self._prompt_text(), int(turned[1]))
        reply = replace(reply, text=text[front.end() :] if front else text)
        grid = (self.box_grid, self.box_grid) if self.box_grid else size
        parsing = Parsing(reply, view.wants_math, grid)
        blocks = GRAMMARS[self.grammar](parsing)
        if asked.step == "formula" and not any(block.label == "formula" for block, _ in blocks):  # It is bare LaTeX.
            blocks = parsing.placed(markdown_blocks(reply.text, "formula", view.wants_math), None, 0, len(reply.text))
        has_only_figures = blocks and not any(block.text for block, _ in blocks)
        if self.formula_prompt and view.is_one_region and asked.step == "page" and has_only_figures:
            return self._ask(view, "formula", self.formula_prompt)  # The model took a formula for a picture.
        says_blank = bool(front) or "Blank-Page" in text
        return Answer(blocks, reply.ending == "stop", says_blank, rotation)

    def _prompt_text(self) -> str:
        if not self.prompt_from:
            return self.prompt
        module, name = self.prompt_from.split(":")
        found = getattr(import_module(module), name)
        if not isinstance(text := found() if callable(found) else found, str):
            raise TypeError(f"{self.prompt_from} gives no text")
        return text

    def _ask(self, view: View, step: str, text: str, rotation: int = 0) -> Ask:
        pixels = np.ascontiguousarray(np.rot90(view.image().highres, rotation // 90))
        height, width = pixels.shape[:2]
        scale = min(
            1 if view.is_one_region else max(1, self.shortest_side / min(width, height)),
            self.longest_side / max(width, height),
            math.sqrt((self.max_pixels or math.inf) / width / height),
        )
        size = [round(width * scale), round(height * scale)]
        if self.side_multiple > 1:  # Rounding up could pass the limit, and the server would then scale again.
            rounded = round if scale == 1 else math.floor
            size = [max(1, rounded(side / self.side_multiple)) * self.side_multiple for side in size]
        pixels = resize(pixels, *size)
        prompt = Prompt(png_base64(pixels), text, self.max_tokens, dict(self.sampling), self.text_first)
        return Ask(step, [prompt], (pixels.shape[1::-1], rotation))
