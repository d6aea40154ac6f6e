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
from opentelemetry.trace import SpanKind
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.vllm.limit import InFlightLimit
from ocrmill.ocr.engines.vllm.stream import Refusal, read_reply, refusal_from
from ocrmill.ocr.families.family import Prompt, Reply
from ocrmill.timing.spans import span, trace_headers

_TOKENS_PER_CHUNK = 16  # This spares both sides an event for each token. Older servers ignore it.
_PROBE_TIMEOUT = aiohttp.ClientTimeout(total=15)
_IMAGE_PLACE = "@image@"
_GAUGES = ("vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:kv_cache_usage_perc")


@dataclass(frozen=True)
class ServedModel:
    id: str
    root: str  # This is the checkpoint behind an alias.
    context: int | None


class Unreachable(Exception):
    pass


@dataclass(eq=False)
class _Request:
    abort: asyncio.Timeout
    first_output_at: float | None = None


class Replica:
    def __init__(self, url: str, session: aiohttp.ClientSession, limit: int | None) -> None:
        self._base = url.rstrip("/").removesuffix("/v1")
        self.name = str(URL(self._base).with_user(None))  # A password in the URL stays out of logs.
        self.limit = InFlightLimit(limit)
        self.unavailable_reason: str | None = f"vLLM at {self.name} has not answered yet."
        self.is_suspect = False  # After a failed request, listing its models is no proof of health.
        self.model = ServedModel("", "", None)
        self.seats_taken = 0
        self.gauges: dict[str, float] = {}
        self.heard_at = time.monotonic()
        self._session = session
        self._requests: set[_Request] = set()
        self._has_metrics = self._takes_priority = self._streams = True
        self._refused_budget = float("inf")

    async def generate(self, prompt: Prompt, fields: dict[str, Any], bulk: bool, patience: int) -> Reply:
        """Gives up, once each and for good, the fields that this server turns out to refuse."""
        while True:
            fields = {name: value for name, value in fields.items() if name not in ("priority", "max_tokens")}
            if bulk and self._takes_priority:
                fields["priority"] = 1
            if prompt.max_tokens and prompt.max_tokens < min(self._refused_budget, self.model.context or float("inf")):
                fields["max_tokens"] = prompt.max_tokens
            try:
                return await self._post(prompt, fields, patience)
            except Refusal as refusal:
                if "priority" in fields and "priority" in refusal.message.lower():
                    self._takes_priority = False
                elif "max_tokens" in fields and is_about_context(refusal):
                    self._refused_budget = fields["max_tokens"]
                else:
                    raise

    async def _post(self, prompt: Prompt, fields: dict[str, Any], patience: int) -> Reply:
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_IMAGE_PLACE}"}}
        body = {
            "messages": [{"role": "user", "content": [image, {"type": "text", "text": prompt.text}]}],
            "model": self.model.id,
            "logprobs": True,
            "stream": True,
            "stream_interval": _TOKENS_PER_CHUNK,
            "stream_options": {"include_usage": True},
            **fields,
        }
        # Megabytes of base64 need no escaping, so they skip the JSON encoder.
        data = json.dumps(body).encode().replace(_IMAGE_PLACE.encode(), prompt.png_base64, 1)
        request, sent_at = _Request(asyncio.timeout(None)), time.monotonic()
        if not self._requests:
            self.heard_at = sent_at

        def on_output() -> None:
            self.heard_at = time.monotonic()
            request.first_output_at = request.first_output_at or self.heard_at

        with span("vllm_request", kind=SpanKind.CLIENT, server=self.name) as current:
            headers = {"Content-Type": "application/json", **trace_headers()}
            try:
                async with request.abort:
                    self._requests.add(request)
                    payload = aiohttp.BytesPayload(data)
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
            on_output()
            if self.heard_at - sent_at > 0.2:  # That is long enough to tell whether the first token came early.
                self._streams = self.heard_at - (request.first_output_at or 0) > 0.01 * (self.heard_at - sent_at)
            current.set_attributes({"tokens": reply.tokens, "ending": reply.ending})
            return reply

    async def probe(self, wanted_model: str | None, accept: Callable[[ServedModel], None]) -> None:
        """Raises `Unreachable`, or `OcrmillError` where waiting will not help."""
        try:
            async with self._session.get(f"{self._base}/v1/models", timeout=_PROBE_TIMEOUT) as response:
                if response.status in (401, 403):
                    raise OcrmillError("bad_settings", f"vLLM at {self.name} refuses the key. Check --vllm-api-key.")
                if response.status >= 500 or response.status == 429:
                    raise Unreachable(f"vLLM at {self.name} answers {response.status}.")
                model = self._pick(await response.read(), wanted_model)
            accept(model)
            if model != self.model:
                self.model, self._refused_budget = model, float("inf")
            if self.is_suspect:
                await self._generate_one_token()
        except (aiohttp.ClientError, TimeoutError) as error:
            is_only_busy = isinstance(error, TimeoutError) and self._requests and not self.unavailable_reason
            if not is_only_busy:
                raise Unreachable(self._unreachable(error)) from error

    async def _generate_one_token(self) -> None:
        body = {"model": self.model.id, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        async with self._session.post(
            f"{self._base}/v1/chat/completions", json=body, timeout=_PROBE_TIMEOUT
        ) as response:
            if response.status >= 500 or response.status in (401, 403, 404):
                raise Unreachable(f"vLLM at {self.name} cannot generate ({await refusal_from(response)}). See its log.")
        self.is_suspect = False

    def _pick(self, listing: bytes, wanted: str | None) -> ServedModel:
        try:
            models = [
                ServedModel(str(m["id"]), str(m.get("root") or m["id"]), int(m.get("max_model_len") or 0) or None)
                for m in json.loads(listing)["data"]
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise OcrmillError(
                "bad_settings", f"{self.name} does not list models as vLLM does. Check --vllm-url."
            ) from error
        for model in models:
            if wanted in (None, model.id, model.root):
                return model
        served = ", ".join(model.id for model in models) or "no model"
        raise OcrmillError("bad_settings", f"vLLM at {self.name} serves {served}, not {wanted}. Check --model.")

    async def measure_load(self, is_pressed: bool) -> None:
        """Measures the load from /metrics, or else from which of our own requests have had a first token."""
        gauges = await self._metrics() if self._has_metrics else {}
        if "num_requests_waiting" not in gauges:
            running = sum(request.first_output_at is not None for request in self._requests)
            gauges = {"num_requests_running": running, "num_requests_waiting": len(self._requests) - running}
        self.gauges = gauges
        if self._has_metrics or self._streams:
            running_now, waiting = gauges.get("num_requests_running", 0), gauges["num_requests_waiting"]
            self.limit.observe(running_now, waiting, len(self._requests), is_pressed)
        else:
            self.limit.give_up()

    async def _metrics(self) -> dict[str, float]:
        gauges: dict[str, float] = {}
        with suppress(aiohttp.ClientError, TimeoutError, ValueError):
            async with self._session.get(f"{self._base}/metrics", timeout=aiohttp.ClientTimeout(total=2)) as response:
                # vLLM's hundreds of histogram lines are left out, for this runs four times a second.
                wanted = "\n".join(line for line in (await response.text()).splitlines() if line.startswith(_GAUGES))
                for metric in text_string_to_metric_families(wanted):
                    name = metric.name.removeprefix("vllm:")
                    if metric.name in _GAUGES:
                        gauges[name] = gauges.get(name, 0) + sum(sample.value for sample in metric.samples)
                self._has_metrics = "num_requests_waiting" in gauges or response.status >= 500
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


def is_about_context(refusal: Refusal) -> bool:
    return refusal.status == 400 and bool(
        re.search(r"max_tokens|max_model_len|context length|model length", refusal.message)
    )
