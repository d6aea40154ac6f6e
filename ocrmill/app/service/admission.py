"""Lets a document in, or refuses it at once. Only uploads are refused for lack of room."""

import math
import time
from functools import partial

from ocrmill.app.service.page_stream import OpenStreams, PageStream
from ocrmill.app.service.request import ReadRequest
from ocrmill.batcher.batcher import QueueFull
from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.blame import Blame
from ocrmill.timing.recorder import Recorder
from ocrmill.timing.requests import RequestTimes, current_request

_FORECAST_LIFE_SECONDS = 30


class Admission:
    def __init__(self, streams: OpenStreams, recorder: Recorder) -> None:
        self._streams, self._recorder = streams, recorder
        self._settings, self._batcher = streams.settings, streams.batcher

    def admit(self, request: ReadRequest, blame: Blame) -> PageStream:
        times = name_request(request)
        stream = PageStream(request, self._streams, self._batch_wait(request), blame)
        try:
            if len(request.numbers) > 1 and not request.bulk:
                self._give_slot(stream)
            stream.refill(refusable=not request.bulk)
        except (QueueFull, OcrmillError) as error:
            stream.close()
            raise self.queue_full() if isinstance(error, QueueFull) else error from None
        if times:
            times.was_admitted = True
        if not request.is_continued:
            self._recorder.count_request()
        return stream

    def overloaded(self, code: str, message: str) -> OcrmillError:
        """Counts a refusal, and makes its error, which says when to retry."""
        self._recorder.count_refusal(code)
        return OcrmillError(code, message, max(1, math.ceil(self._batcher.seconds_until_started())))

    def queue_full(self) -> OcrmillError:
        return self.overloaded(
            "queue_full",
            f"{self._settings.max_queue_size} pages are waiting (--max-queue-size). Retry later, or use /jobs.",
        )

    def _give_slot(self, stream: PageStream) -> None:
        slots = self._streams.slots
        message = (
            f"Nothing was read for {slots.idle_seconds:g} s (--idle-timeout-seconds). Ask for the rest with `pages`."
        )
        stream.slot = slots.take(partial(stream.close, OcrmillError("idle_timeout", message)))
        if stream.slot is None:
            raise self.overloaded(
                "too_many_documents",
                f"{slots.capacity} documents are being read (--max-documents). Retry later, or use /jobs.",
            )
        stream.on_close.append(stream.slot.release)

    def _batch_wait(self, request: ReadRequest) -> float:
        """Gives the wait for batch mates, shortened to fit the latency asked for. Raises if nothing would fit."""
        seconds = self._settings.batch_wait_ms / 1000
        latency_ms = request.max_latency_ms or self._settings.max_latency_ms
        if request.bulk or latency_ms is None:
            return seconds
        forecast = self._batcher.forecast
        expected = self._batcher.seconds_until_started() + forecast.seconds(request.page_cost)
        # With nothing let in, a forecast that was too gloomy could never be corrected.
        is_stale = not self._batcher.running and time.monotonic() - forecast.learned_at > _FORECAST_LIFE_SECONDS
        if expected > latency_ms / 1000 and not is_stale:
            raise self.overloaded(
                "latency_unreachable",
                f"This would take about {expected * 1000:.0f} ms, over max_latency_ms of {latency_ms:g}. "
                "Retry later, or allow more.",
            )
        return max(0.0, min(seconds, (latency_ms / 1000 - expected) / 2))


def name_request(request: ReadRequest) -> RequestTimes | None:
    """Says what the present request is about, so that it may be listed among the slowest."""
    if times := current_request.get():
        times.tenant, times.file, times.job_id = request.tenant, request.name, request.job_id
    return times
