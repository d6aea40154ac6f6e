"""Surya 2. Its prompts, scaling and layout parser come from the surya-ocr package.

Its predictors are not used: they block, and hold a decoded page for as long as its request runs.
The package imports torch if that is installed, so it is only imported inside the methods that run in workers.
"""

import json
import logging
import math
import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from PIL import Image

from ocrmill.ocr import Label, OcrmillError
from ocrmill.ocr.families.family import WHOLE_PAGE, Answer, Ask, Family, Prompt, Reply, View, png_base64, seats_flag
from ocrmill.ocr.families.grammars.boxed_html import parse_boxed_html, without_fence
from ocrmill.ocr.families.grammars.html_blocks import html_blocks, without_half_a_tag
from ocrmill.ocr.families.grammars.regions import Parsing, label_of
from ocrmill.ocr.image import Pixels, Rect, resize

SuryaMode = Literal["page", "layout"]

_LOWRES_PIXELS = 860_000  # This is a letter page at 96 dpi.
_CROP_MARGIN = 4
_BLANK_PAGE = "Blank-Page"


@dataclass
class _Region:
    label: Label
    rect: Rect
    token_estimate: int = 0


@dataclass(frozen=True)
class Surya(Family):
    name = "surya"
    model = "datalab-to/surya-ocr-2"
    weights_gigabytes = 1.5
    drops_margins = reads_only_regions = False

    mode: SuryaMode = "page"

    @property
    def key(self) -> str:
        return self.mode

    def check_installed(self) -> None:
        if find_spec("surya") is None:
            raise OcrmillError(
                "bad_settings",
                "A Surya model needs the `surya` extra. In the ocrmill folder, run: pip install '.[surya]' "
                "(for scripts/run: scripts/install-surya).",
            )

    def warm_up(self) -> None:
        if "surya.settings" not in sys.modules and find_spec("torch") is None:
            _import_settings_without_torch()
        import_module("surya.inference.parsers")
        logging.getLogger("surya").disabled = True  # Its warnings quote the model's output.

    def launch_flags(self, gpu_gigabytes: float, has_bfloat16: bool) -> list[str]:
        """Gives the flags of Surya's own launcher, which scales them from a 24 GB card."""
        ratio = gpu_gigabytes / 24
        return [
            *("--max-model-len", "18000"),
            *seats_flag(32 * ratio),
            *("--max-num-batched-tokens", str(max(1024, 2 ** int(math.log2(8192 * ratio))))),
            *("--mm-processor-kwargs", json.dumps({"min_pixels": 3136, "max_pixels": 6291456})),
            *("--speculative-config", json.dumps({"method": "mtp", "num_speculative_tokens": 2})),
        ]

    def begin(self, view: View) -> Ask:
        from surya.settings import settings

        if view.is_one_region:
            prompt = _prompt(view.image().highres, "block", settings.SURYA_MAX_TOKENS_BLOCK_CEILING)
            return Ask("blocks", [prompt], [_Region(view.kind, WHOLE_PAGE)])
        if self.mode == "layout":
            return _ask_layout(view)
        return Ask("page", [_prompt(view.image().highres, "high_accuracy_bbox", settings.SURYA_MAX_TOKENS_FULL_PAGE)])

    def resume(self, view: View, asked: Ask, replies: list[Reply]) -> Ask | Answer:
        if asked.step == "page":
            return _after_page(view, replies[0])
        if asked.step == "layout":
            return _after_layout(view, replies[0], asked.memo)
        return _after_blocks(view, replies, asked.memo)


def _import_settings_without_torch() -> None:
    """The package's settings need only the name `torch.dtype`, for an annotation, and torch takes gigabytes."""
    sys.modules["torch"] = SimpleNamespace(dtype=object)  # type: ignore[assignment]
    try:
        import_module("surya.settings")
    finally:
        del sys.modules["torch"]


def _after_page(view: View, reply: Reply) -> Ask | Answer:
    """The budget holds about 11,000 characters, so a denser page is read again block by block."""
    placed = parse_boxed_html(Parsing(reply, view.wants_math))
    answer = Answer([], is_whole=reply.ending == "stop", says_blank=_BLANK_PAGE in reply.text)
    for block, rect in placed:
        (answer.over_bare_paper if _is_invented(view, block.label, rect) else answer.blocks).append((block, rect))
    has_boxes = any(rect for _, rect in answer.blocks)
    return answer if has_boxes and answer.is_whole else _ask_layout(view, partial=answer)


def _ask_layout(view: View, partial: Answer | None = None) -> Ask:
    """Asks for the layout. `partial` is what reading the whole page gave, kept in case this gives nothing."""
    from surya.inference.prompts import LAYOUT_JSON_SCHEMA
    from surya.settings import settings

    image = view.image()
    lowres = image.lowres
    if lowres is None:
        height, width = image.highres.shape[:2]
        scale = min(1, math.sqrt(_LOWRES_PIXELS / (width * height)))
        lowres = resize(image.highres, width * scale, height * scale)
    prompt = _prompt(lowres, "layout", settings.SURYA_MAX_TOKENS_LAYOUT)
    if settings.SURYA_GUIDED_LAYOUT:
        schema = {"name": "structured_output", "schema": LAYOUT_JSON_SCHEMA, "strict": True}
        prompt.fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    return Ask("layout", [prompt], partial)


def _after_layout(view: View, reply: Reply, partial: Answer | None) -> Ask | Answer:
    from surya.inference.parsers import parse_layout
    from surya.inference.util import image_token_budget
    from surya.settings import settings

    try:
        regions = [_region(part) for part in parse_layout(reply.text) if part.label != _BLANK_PAGE]
    except (ValueError, TypeError, AttributeError, OverflowError):
        regions = []
    regions = [region for region in regions if not _is_invented(view, region.label, region.rect)]
    if not regions:
        return partial or Answer([])
    pixels, prompts = view.image().highres, []
    for region in regions:
        if region.label != "figure":
            budget = image_token_budget(region.token_estimate, ceiling=settings.SURYA_MAX_TOKENS_BLOCK_CEILING)
            prompts.append(_prompt(_crop(pixels, region.rect), "block", budget))
    return Ask("blocks", prompts, regions)


def _after_blocks(view: View, replies: list[Reply], regions: list[_Region]) -> Answer:
    answer, unread = Answer([], is_whole=all(r.ending == "stop" and r.text.strip() for r in replies)), iter(replies)
    for region in regions:
        reply = Reply("", "stop") if region.label == "figure" else next(unread)
        parsing, markup = Parsing(reply, view.wants_math), without_fence(reply.text)
        whole = without_half_a_tag(markup) if parsing.is_cut_off else markup
        blocks = html_blocks(whole, region.label, view.wants_math)
        answer.blocks += parsing.placed(blocks, region.rect, 0, len(markup))
    return answer


def _prompt(pixels: Pixels, kind: str, max_tokens: int) -> Prompt:
    from surya.inference.prompts import PROMPT_MAPPING
    from surya.inference.util import scale_to_fit

    scaled = np.asarray(scale_to_fit(Image.fromarray(pixels)))
    return Prompt(png_base64(scaled), PROMPT_MAPPING[kind], max_tokens, {"temperature": 0.0, "top_p": 0.1})


def _region(parsed: Any) -> _Region:
    from surya.settings import settings

    x0, y0, x1, y1 = (np.nan_to_num(parsed.bbox) / settings.BBOX_SCALE).clip(0, 1).tolist()
    return _Region(label_of(parsed.label), (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)), parsed.count)


def _is_invented(view: View, label: Label, rect: Rect | None) -> bool:
    """The model sometimes writes text over bare paper, and its own client drops that too."""
    return rect is not None and label not in ("table", "figure", "formula") and not view.has_ink(rect)


def _crop(pixels: Pixels, rect: Rect) -> Pixels:
    height, width = pixels.shape[:2]
    left, top, right, bottom = (int(edge * side) for edge, side in zip(rect, (width, height) * 2, strict=True))
    rows = slice(max(0, top - _CROP_MARGIN), bottom + _CROP_MARGIN)
    return pixels[rows, max(0, left - _CROP_MARGIN) : right + _CROP_MARGIN]
