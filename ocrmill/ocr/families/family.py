"""The seam for what differs by model: its prompts, its images, and how its replies are parsed."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ocrmill.ocr import Block
from ocrmill.ocr.image import PageImage, Pixels, Rect, encode_png

WHOLE_PAGE: Rect = (0, 0, 1, 1)

Kind = Literal["text", "table", "formula"]  # A family may have a prompt for each of these.
Placed = tuple[Block, Rect | None]  # The box is in fractions of the upright page, if the model gave one.


@dataclass
class Prompt:
    """One request. `max_tokens` of None is whatever the server's context leaves."""

    png_base64: bytes
    text: str
    max_tokens: int | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    is_text_first: bool = False
    piece: Kind | Literal["page"] = "page"  # This names what is asked for in the request's span.

    def limit_to(self, tokens: int | None) -> None:
        self.max_tokens = min(filter(None, (self.max_tokens, tokens)), default=None)


@dataclass
class Reply:
    text: str
    ending: Literal["stop", "length", "loop"]
    confidence: float | None = None
    tokens: int = 0
    # For each piece of the stream: where it ends in `text`, its tokens' summed probability, their count.
    pieces: list[tuple[int, float, int]] = field(default_factory=list)
    # For each token of which the model was not sure: where it ends in `text`, and its probability.
    unsure_tokens: list[tuple[int, float]] = field(default_factory=list)

    def confidence_of(self, start: int, end: int) -> float | None:
        """Gives the mean probability of the tokens in the pieces that overlap this part of the text."""
        total, count, piece_start = 0.0, 0, 0
        for piece_end, probability, tokens in self.pieces:
            if piece_end > start and piece_start < end:
                total, count = total + probability, count + tokens
            piece_start = piece_end
        return round(total / count, 4) if count else self.confidence


@dataclass
class Ask:
    """Requests to make. `step` and `memo` come back to the family with the replies."""

    step: str
    prompts: list[Prompt]
    memo: Any = None


@dataclass
class Answer:
    """Holds the blocks in reading order."""

    blocks: list[Placed]
    is_whole: bool = True
    says_blank: bool = False  # The model did answer, and found nothing.
    rotation: int = 0  # The model found the text turned clockwise by so many degrees more.
    over_bare_paper: list[Placed] = field(default_factory=list)  # The family left these out as invented.


@dataclass
class View:
    """What a family sees of a page. `image` gives it upright, and decodes it anew after the first step."""

    image: Callable[[], PageImage]
    has_ink: Callable[[Rect], bool]
    is_one_region: bool
    wants_math: bool
    kind: Kind = "text"  # This is what the one region holds.


class Family(ABC):
    """Describes a kind of model.

    Its methods but `check_installed` and `launch_flags` run in workers, and keep no state.
    """

    name: str
    model: str | None  # This checkpoint is started if the user names none.
    weights_gigabytes: float
    drops_margins: bool  # It leaves out headers and footers by design.
    reads_only_regions: bool  # It finds no layout, so it is given the embedded engine's regions.

    @property
    def key(self) -> str:
        """Names what a result depends on besides the checkpoint, for runs that resume."""
        return ""

    def check_installed(self) -> None:  # noqa: B027
        """Raises if a package that it needs is missing."""

    def warm_up(self) -> None:  # noqa: B027
        """Does slow imports ahead of the first page."""

    @abstractmethod
    def launch_flags(self, gpu_gigabytes: float, has_bfloat16: bool) -> list[str]: ...

    @property
    def float16_remedy(self) -> str:
        """Says what helps a model that fails in float16. Those that build on Qwen3.5 refuse to start in float32."""
        return "Start vLLM with --dtype bfloat16. On a card that lacks it, such as a T4, choose another model."

    @abstractmethod
    def begin(self, view: View) -> Ask: ...

    @abstractmethod
    def resume(self, view: View, asked: Ask, replies: list[Reply]) -> Ask | Answer: ...


def seats_flag(seats: float) -> list[str]:
    """A model with Mamba layers needs a block of cache for each seat, and vLLM's default of 256 would not start."""
    return ["--max-num-seqs", str(max(8, int(seats) // 8 * 8))]


def png_base64(pixels: Pixels) -> bytes:
    return base64.b64encode(encode_png(pixels))
