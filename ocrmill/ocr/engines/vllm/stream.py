"""Reads vLLM's streamed answer, and notices when the model has fallen into a loop."""

import math
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import aiohttp
from pydantic_core import from_json

from ocrmill.ocr.families.family import Reply

_MAX_CHARACTERS = 400_000  # This is far beyond any context, so only a broken server sends more.
_MAX_QUOTED = 500
_CHECK_EVERY = 400
_SURE_TOKEN = 0.995
_ANCHOR = 48
_MIN_LOOP_OF_WORDS, _MIN_LOOP_WITHOUT_WORDS = 1200, 8000  # In characters.
# A looping model often keeps moving its boxes down the page while it repeats the text.
_COORDINATES = re.compile(r'<loc_\d+>| data-bbox="[^"]*"|[(\[]\d+(?:, ?\d+){3}[)\]]')
_MARKUP = re.compile(r"<[^<>]*>")
_CUT_TAGS = re.compile(r"^[^<]*>|<[^>]*$")


class Refusal(Exception):
    """The server answered with an error, in its status or in the stream."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        message = one_line(message)
        super().__init__(f"{status}: {message}" if status else message)
        self.status, self.message, self.retry_after = status, message, retry_after


def one_line(text: str) -> str:
    """Makes a server's words fit for a message, which reaches terminals and Markdown."""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text[: 8 * _MAX_QUOTED])
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())[:_MAX_QUOTED]


async def refusal_from(response: aiohttp.ClientResponse) -> Refusal:
    body = await response.content.read(4096)
    try:
        parsed = from_json(body)
        message = str(parsed.get("error", parsed)["message"])
    except (ValueError, AttributeError, KeyError, TypeError):
        message = body.decode(errors="replace")
    retry_after = response.headers.get("Retry-After", "")
    return Refusal(response.status, message, int(retry_after) if retry_after.isdecimal() else 0)


async def read_reply(response: aiohttp.ClientResponse, patience: int, on_output: Callable[[], None]) -> Reply:
    """Reads the stream to its end, or to a loop.

    Returning early closes the connection, which is what makes vLLM stop.
    """
    reply = _ReplyBuilder()
    if response.content_type == "application/json":  # A proxy has gathered the stream.
        reply.add(await response.read())
    else:
        pending, checked = b"", 0
        async for data in response.content.iter_any():
            *lines, pending = (pending + data).split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
                    reply.add(line[5:])
            if reply.length:
                on_output()
            if reply.finish is None and reply.length - checked > _CHECK_EVERY:
                checked = reply.length
                if checked > _MAX_CHARACTERS or is_looping("".join(reply.parts), patience):
                    reply.finish = "repetition"
                    break
    return reply.finished()


class _ReplyBuilder:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.length = 0
        self.finish: str | None = None
        self._pieces: list[tuple[int, float, int]] = []
        self._unsure: list[tuple[int, float]] = []
        self._tokens = 0

    def add(self, chunk_json: bytes) -> None:
        try:
            chunk = from_json(chunk_json)
            if error := chunk.get("error"):
                raise Refusal(int(error.get("code") or 500), str(error.get("message")))
            self._tokens = int((chunk.get("usage") or {}).get("completion_tokens") or self._tokens)
            for choice in chunk["choices"][:1]:
                text = (choice.get("delta") or choice.get("message") or {}).get("content") or ""
                self.parts.append(text + "")  # Raises TypeError if the delta is not a string.
                self.length += len(text)
                self.finish = choice.get("finish_reason") or self.finish
                if tokens := (choice.get("logprobs") or {}).get("content"):
                    self._add_scores(tokens, self.length - len(text))
        except (ValueError, AttributeError, KeyError, TypeError) as error:
            raise Refusal(502, "its answer is not a chat completion") from error

    def _add_scores(self, tokens: list[dict[str, Any]], start: int) -> None:
        probabilities = [math.exp(min(token["logprob"], 0)) for token in tokens]
        self._pieces.append((self.length, sum(probabilities), len(tokens)))
        ends = accumulate(len(token.get("token") or "") for token in tokens)
        self._unsure += [
            (min(start + end, self.length), probability)
            for end, probability in zip(ends, probabilities, strict=True)
            if probability < _SURE_TOKEN
        ]

    def finished(self) -> Reply:
        if self.finish not in ("stop", "length", "repetition"):
            raise Refusal(502, "its answer broke off")
        text, count = "".join(self.parts), sum(tokens for *_, tokens in self._pieces)
        confidence = round(sum(total for _, total, _ in self._pieces) / count, 4) if count else None
        reply = Reply(text, "length", confidence, self._tokens or count, self._pieces, self._unsure)
        if self.finish == "stop":
            reply.ending = "stop"
        if self.finish == "repetition" or (self.finish == "length" and is_looping(text, 0.3)):
            period, span = _repeated_tail(text)
            reply.text, reply.ending = text[: len(text) - span + period], "loop"
        return reply


def is_looping(text: str, patience: float) -> bool:
    """Tells whether the text ends in a loop.

    Dot leaders and empty table rows repeat too, so a pattern without words must run far longer.
    `patience` multiplies how long any pattern must run.
    """
    tail = _COORDINATES.sub("", text[-round(16_000 * max(patience, 1)) :])
    period, span = _repeated_tail(tail)
    if not period:
        return False
    last_repeats = _MARKUP.sub("", _CUT_TAGS.sub("", tail[-3 * period - 24 :]))
    has_words = any(char.isalnum() for char in last_repeats)
    min_span = max(_MIN_LOOP_OF_WORDS, 10 * period) if has_words else _MIN_LOOP_WITHOUT_WORDS
    return span >= patience * min_span and span >= 4 * period


def _repeated_tail(text: str) -> tuple[int, int]:
    """Finds the length of the pattern in which the text ends, and how far back it repeats."""
    best = 0, 0
    earlier = len(text) - _ANCHOR
    for _ in range(12):  # The last characters may also recur inside the pattern.
        earlier = text.rfind(text[-_ANCHOR:], 0, max(0, earlier + _ANCHOR - 1))
        if earlier < 0:
            break
        period = len(text) - _ANCHOR - earlier
        pattern, span = text[-period:], period
        while text.endswith(pattern, 0, len(text) - span):
            span += period
        if span > period and span > best[1]:
            best = period, span
    return best
