"""A page's images while vLLM generates. They are needed again only for a retry, so they wait on disk."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

from ocrmill.ocr import EngineBusy
from ocrmill.ocr.families.family import Prompt

_CHUNK = 2**16
_URI_START = "data:image/png;base64,"
_PLACEHOLDER_URI = f"{_URI_START}@image@"


@dataclass
class SpooledPrompt:
    """Holds a prompt whose image is a range of bytes in a file."""

    prompt: Prompt
    file: IO[bytes]
    image_range: range

    def body(self, fields: dict[str, Any]) -> tuple[int, bytes | AsyncIterator[bytes]]:
        """Gives a request's size and content. Megabytes of base64 need no escaping, so they skip the JSON encoder."""
        image = {"type": "image_url", "image_url": {"url": _PLACEHOLDER_URI}}
        text = [{"type": "text", "text": self.prompt.text}] if self.prompt.text else []
        content = [*text, image] if self.prompt.is_text_first else [image, *text]
        whole = json.dumps({"messages": [{"role": "user", "content": content}], **fields}).encode()
        head, _, tail = whole.partition(_PLACEHOLDER_URI.encode())
        head += _URI_START.encode()
        size = len(head) + len(self.image_range) + len(tail)
        if len(self.image_range) <= _CHUNK:
            return size, head + self._read(self.image_range.start) + tail
        return size, self._chunks(head, tail)

    async def _chunks(self, head: bytes, tail: bytes) -> AsyncIterator[bytes]:
        yield head
        for start in self.image_range[::_CHUNK]:
            yield self._read(start)
        yield tail

    def _read(self, start: int) -> bytes:
        self.file.seek(start)
        return self.file.read(min(_CHUNK, self.image_range.stop - start))


@contextmanager
def spooled(prompts: list[Prompt]) -> Iterator[list[SpooledPrompt]]:
    """Takes the images out of the prompts. The file has no name, so even a kill leaves nothing behind."""
    with SpooledTemporaryFile(max_size=2 * _CHUNK) as file:
        taken = []
        try:
            for prompt in prompts:
                start = file.tell()
                file.write(prompt.png_base64)
                taken.append(SpooledPrompt(prompt, file, range(start, file.tell())))
                prompt.png_base64 = b""
            file.flush()
        except OSError as error:
            raise EngineBusy.because(
                f"Cannot write to {gettempdir()} ({error}). Free some space, or set TMPDIR."
            ) from error
        yield taken
