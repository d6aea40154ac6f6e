"""One vLLM server: its requests, its health and its load."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
import numpy as np
from opentelemetry.trace import SpanKind
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.vllm.limit import InFlightLimit
from ocrmill.ocr.engines.vllm.request_body import SpooledPrompt, spooled
from ocrmill.ocr.engines.vllm.served_model import ServedModel, pick_model
from ocrmill.ocr.engines.vllm.stream import Refusal, read_reply, refusal_from
from ocrmill.ocr.families.family import Prompt, Reply, png_base64
from ocrmill.timing.spans import span, trace_headers
from ocrmill.timing.waits import note_wait

PROBE_SECONDS = 15
TURNED_AWAY = (429, 503)

_TOKENS_PER_CHUNK = 16  # This spares both sides an event for each token. Older servers ignore it.
_ANY_DIGIT = r"\\d"  # This is how a pattern's \d stands in JSON.
_GAUGES = ("vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:kv_cache_usage_perc")


class Unreachable(Exception):
    pass


@dataclass(eq=False)
class _Request:
    abort: asyncio.Timeout
    first_output_at: float | None = None
    has_met_a_queue: bool = False  # The server had requests waiting while this one had no token yet.


class Replica:
    def __init__(self, url: str, session: aiohttp.ClientSession, limit: int | None) -> None:
        self._base = url.rstrip("/").removesuffix("/v1")
        self.name = str(URL(self._base).with_user(None))  # A password in the URL stays out of logs.
        self._span_attributes: dict[str, Any] = {
            "server": self.name,
            "server.address": URL(self.name).host,
            "server.port": URL(self.name).port,
            "http.request.method": "POST",
            "url.full": f"{self.name}/v1/chat/completions",
        }
        self.limit = InFlightLimit(limit)
        self.unavailable_reason: str | None = f"vLLM at {self.name} has not answered yet."
        self.is_suspect = False  # After a failed request, listing its models is no proof of health.
        self.model = ServedModel("", "", None)
        self.seats_taken = 0
        self.gauges: dict[str, float] = {}
        self.heard_at = time.monotonic()
        self._session = session
        self._requests: set[_Request] = set()
        self._has_metrics = self._takes_priority = self._takes_any_digit = self._does_stream = True
        self._refused_budget = float("inf")

    @property
    def open_requests(self) -> int:
        return len(self._requests)

    async def generate(self, prompt: SpooledPrompt, fields: dict[str, Any], bulk: bool, patience: int) -> Reply:
        """Gets one reply. A field that this server turns out to refuse is left out, now and from then on."""
        budget = prompt.prompt.max_tokens
        while True:
            fields = {name: value for name, value in fields.items() if name not in ("priority", "max_tokens")}
            if bulk and self._takes_priority and not self.model.is_sglang:  # SGLang runs higher priorities first.
                fields["priority"] = 1
            if budget and budget < min(self._refused_budget, self.model.context or float("inf")):
                fields["max_tokens"] = budget
            schema = json.dumps(fields.get("response_format"))
            if _ANY_DIGIT in schema and not self._takes_any_digit:
                fields["response_format"], schema = json.loads(schema.replace(_ANY_DIGIT, "[0-9]")), ""
            try:
                return await self._post(prompt, fields, patience)
            except Refusal as refusal:
                if "priority" in fields and "priority" in refusal.message.lower():
                    self._takes_priority = False
                elif "max_tokens" in fields and is_about_context(refusal):
                    self._refused_budget = fields["max_tokens"]
                elif _ANY_DIGIT in schema and refusal.status in (400, 500):  # llama.cpp cannot make a grammar of it.
                    self._takes_any_digit = False
                else:
                    raise

    async def _post(self, prompt: SpooledPrompt, fields: dict[str, Any], patience: int) -> Reply:
        streaming = {"stream": True, "stream_interval": _TOKENS_PER_CHUNK, "stream_options": {"include_usage": True}}
        size, payload = prompt.body({"model": self.model.id, "logprobs": True, **streaming, **fields})
        request, sent_at = _Request(asyncio.timeout(None)), time.monotonic()
        if not self._requests:
            self.heard_at = sent_at

        def on_output() -> None:
            self.heard_at = time.monotonic()
            request.first_output_at = request.first_output_at or self.heard_at

        with span("vllm_request", kind=SpanKind.CLIENT, piece=prompt.prompt.piece, **self._span_attributes) as current:
            headers = {"Content-Type": "application/json", "Content-Length": str(size), **trace_headers()}
            try:
                async with request.abort:
                    self._requests.add(request)
                    async with self._session.post(
                        f"{self._base}/v1/chat/completions", data=payload, headers=headers
                    ) as response:
                        if response.status != 200:
                            raise await refusal_from(response)
                        reply = await read_reply(response, patience, on_output)
            except (aiohttp.ClientConnectorError, TimeoutError) as error:
                raise Unreachable(self.unavailable_reason or self._unreachable(error)) from error
            except aiohttp.ClientError as error:
                raise Refusal(502, f"its answer broke off ({type(error).__name__})") from error
            finally:
                self._requests.discard(request)
                if request.has_met_a_queue:
                    note_wait("vllm_queue", sent_at, request.first_output_at or time.monotonic())
            on_output()
            seconds, streamed_seconds = self.heard_at - sent_at, self.heard_at - (request.first_output_at or 0)
            if seconds > 0.2:  # That is long enough to tell whether the first token came early.
                self._does_stream = streamed_seconds > 0.01 * seconds
            current.set_attributes({"tokens": reply.tokens, "ending": reply.ending})
            return reply

    async def probe(self, wanted_model: str | None, accept: Callable[[ServedModel], None], seconds: float) -> None:
        """Checks the server's health and model. Raises `Unreachable`, or `OcrmillError` where waiting will not help."""
        timeout = aiohttp.ClientTimeout(total=seconds)
        try:
            async with self._session.get(f"{self._base}/v1/models", timeout=timeout) as response:
                if response.status in (401, 403):
                    raise OcrmillError("bad_settings", f"vLLM at {self.name} refuses the key. Check --vllm-api-key.")
                if response.status in TURNED_AWAY and self._requests and not self.unavailable_reason:
                    return  # A gateway is full of our own requests.
                if _is_temporary(response.status):
                    raise Unreachable(f"vLLM at {self.name} answers {response.status}.")
                model = pick_model(await response.read(), wanted_model, self.name)
            accept(model)
            if model != self.model:
                self.model, self._refused_budget = model, float("inf")
            if self.is_suspect:
                await self._generate_one_token(timeout)
        except (aiohttp.ClientError, TimeoutError) as error:
            is_only_busy = isinstance(error, TimeoutError) and self._requests and not self.unavailable_reason
            if not is_only_busy:
                raise Unreachable(self._unreachable(error)) from error

    async def _generate_one_token(self, timeout: aiohttp.ClientTimeout) -> None:
        body = {"model": self.model.id, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        async with self._session.post(f"{self._base}/v1/chat/completions", json=body, timeout=timeout) as response:
            if response.status >= 500 or response.status in (401, 403, 404):
                raise Unreachable(f"vLLM at {self.name} cannot generate ({await refusal_from(response)}). See its log.")
        self.is_suspect = False

    async def reads_images(self) -> bool:
        """Tells whether it can generate for a plain white picture, for only the vision half may be broken."""
        prompt = Prompt(png_base64(np.full((64, 64), 255, np.uint8)), "Hi")
        try:
            with spooled([prompt]) as (request,):
                await self._post(request, {"max_tokens": 1}, patience=1)
        except (Refusal, Unreachable):
            return False
        return True

    async def measure_load(self, is_full: bool) -> None:
        """Measures the load from /metrics, or else from which of our own requests have had a first token."""
        gauges = await self._metrics() if self._has_metrics else {}
        if "num_requests_waiting" not in gauges:
            running = sum(request.first_output_at is not None for request in self._requests)
            gauges = {"num_requests_running": running, "num_requests_waiting": len(self._requests) - running}
        self.gauges = gauges
        waiting = gauges["num_requests_waiting"]
        if waiting:
            for request in self._requests:
                request.has_met_a_queue |= request.first_output_at is None
        if self._has_metrics or self._does_stream:
            self.limit.observe(gauges.get("num_requests_running", 0), waiting, len(self._requests), is_full)
        else:
            self.limit.use_fallback()

    async def _metrics(self) -> dict[str, float]:
        gauges: dict[str, float] = {}
        with suppress(aiohttp.ClientError, TimeoutError, ValueError):
            async with self._session.get(f"{self._base}/metrics", timeout=aiohttp.ClientTimeout(total=2)) as response:
                # vLLM's hundreds of histogram lines are left out, for this runs four times a second.
                wanted = "\n".join(line for line in (await response.text()).splitlines() if line.startswith(_GAUGES))
                for metric in text_string_to_metric_families(wanted):
                    name = metric.name.removeprefix("vllm:")
                    if metric.name in _GAUGES:
                        combine = max if name == "kv_cache_usage_perc" else sum  # That is a share for each engine.
                        gauges[name] = combine([gauges.get(name, 0), *(sample.value for sample in metric.samples)])
                self._has_metrics = "num_requests_waiting" in gauges or _is_temporary(response.status)
        return gauges

    def abort_requests(self) -> None:
        for request in self._requests:
            if not request.abort.expired():
                request.abort.reschedule(0)

    def _unreachable(self, error: Exception) -> str:
        cause = "no answer in time" if isinstance(error, TimeoutError) else type(error).__name__
        if isinstance(getattr(error, "os_error", None), ConnectionRefusedError):
            cause = "connection refused"
        return f"vLLM at {self.name} cannot be reached ({cause}). Start it, or check --vllm-url."


def _is_temporary(status: int) -> bool:
    return status >= 500 or status == 429


def is_about_context(refusal: Refusal) -> bool:
    return refusal.status == 400 and bool(
        re.search(r"max_tokens|max_model_len|context length|model length", refusal.message)
    )
