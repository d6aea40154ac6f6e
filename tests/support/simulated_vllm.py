"""A stand-in for vLLM, for faults and load: a number of seats, a queue by priority, and scripted answers.

As a program, for the benchmarks: python -m tests.support.simulated_vllm --port 8001
"""

import argparse
import asyncio
import base64
import heapq
import io
import itertools
import json
import math
import random
import time
from collections import Counter, deque
from contextlib import asynccontextmanager

from aiohttp import web
from PIL import Image

GRANITE, SURYA = "ibm-granite/granite-docling-258M", "datalab-to/surya-ocr-2"


def doctags(text):
    return f"<doctag><text><loc_0><loc_0><loc_500><loc_500>{text}</text>\n</doctag>"


def surya_div(html, label="Text", bbox="0 0 1000 1000"):
    return f'<div data-label="{label}" data-bbox="{bbox}">{html}</div>'


def tag_of(image):
    if image.size != (448, 112):
        return None
    grey = image.convert("L")
    return sum((grey.getpixel((16 * bit + 8, 8)) < 128) << bit for bit in range(24))


def image_of(body):
    (url,) = (part["image_url"]["url"] for part in body["messages"][0]["content"] if "image_url" in part)
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


class SimulatedVllm:
    """`script` holds the next answers: text, a status, ("length", text), ("loop", text), "break" or "hang"."""

    def __init__(self, model=GRANITE, seats=32, mean_seconds=0.0, metrics=True, api_key=None, context=18000, words=0):
        self.model, self.seats, self.mean_seconds, self.context = model, seats, mean_seconds, context
        self.metrics, self.api_key, self.words = metrics, api_key, words
        self.script = deque()
        self.always = None
        self.refuse = self.breaks_on = lambda body: None
        self.gateway_seats, self.turned_away = math.inf, Counter()
        self.gate = asyncio.Event()
        self.gate.set()
        self.requests = deque(maxlen=200)
        self.received = self.aborted = self.running = self.most_at_once = 0
        self.port = 0
        self._waiting = []
        self._order = itertools.count()
        self._random = random.Random(1)
        self._seat_seconds, self._counted_at = 0.0, time.monotonic()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def start(self):
        @web.middleware
        async def gateway(request, handler):
            if self.running >= self.gateway_seats:
                self.turned_away[request.path] += 1
                raise web.HTTPTooManyRequests
            return await handler(request)

        app = web.Application(client_max_size=2**27, middlewares=[gateway])
        app.add_routes([
            web.get("/v1/models", self._models), web.get("/metrics", self._metrics), web.get("/usage", self._usage),
            web.post("/v1/chat/completions", self._complete),
        ])  # fmt: skip
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def stop(self):
        await self._runner.cleanup()

    async def _models(self, request):
        if self.api_key and request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return web.json_response({"error": "Unauthorized"}, status=401)
        return web.json_response({"data": [{"id": "alias", "root": self.model, "max_model_len": self.context}]})

    async def _metrics(self, request):
        if not self.metrics:
            raise web.HTTPNotFound
        gauges = {
            "num_requests_running": self.running,
            "num_requests_waiting": self.waiting,
            "kv_cache_usage_perc": 0.25,
        }
        return web.Response(text="".join(f'vllm:{name}{{engine="0"}} {value:.2f}\n' for name, value in gauges.items()))

    async def _usage(self, request):
        self._count(0)
        return web.json_response(
            {
                "seat_seconds": self._seat_seconds,
                "time": self._counted_at,
                "waiting": self.waiting,
                "received": self.received,
            }
        )

    @property
    def waiting(self):
        return sum(not turn.done() for *_, turn in self._waiting)

    def _count(self, change):
        now = time.monotonic()
        self._seat_seconds += self.running * (now - self._counted_at)
        self._counted_at, self.running = now, self.running + change
        self.most_at_once = max(self.most_at_once, self.running)

    @asynccontextmanager
    async def _seat(self, priority):
        turn = asyncio.Future()
        heapq.heappush(self._waiting, (priority, next(self._order), turn))
        self._fill_seats()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._count(-1)
                self._fill_seats()

    def _fill_seats(self):
        while self._waiting and self.running < self.seats:
            if not (turn := heapq.heappop(self._waiting)[2]).done():
                self._count(1)
                turn.set_result(None)

    async def _complete(self, request):
        body = await request.json()
        is_probe = isinstance(body["messages"][0]["content"], str)
        answer = self.always or (self.script.popleft() if self.script and not is_probe else None)
        if not is_probe:
            self.received += 1
            self.requests.append(body | {"headers": dict(request.headers)})
            answer = 500 if self.breaks_on(body) else answer
        if (message := self.refuse(body)) or isinstance(answer, int):
            return web.json_response({"error": {"message": message or "scripted"}}, status=400 if message else answer)
        if is_probe and answer != "hang":
            return web.json_response({})
        try:
            async with self._seat(body.get("priority", 0)):
                return await self._generate(request, body, self.answer_for(body) if answer is None else answer)
        except (asyncio.CancelledError, ConnectionError):
            self.aborted += 1
            raise asyncio.CancelledError from None  # which aiohttp does not log

    def answer_for(self, body):
        wrap = surya_div if self.model == SURYA else doctags
        if self.words:
            return wrap(" ".join(f"w{self._random.randrange(100):02}" for _ in range(self.words)))
        return wrap(f"page {tag_of(image_of(body))}")

    async def _generate(self, request, body, answer):
        finish, text = answer if isinstance(answer, tuple) else ("stop", answer)
        if answer == "hang":
            await asyncio.Future()
        seconds = self.mean_seconds and self.mean_seconds * _lognormal_for(body)
        tokens = [text[start : start + 4] for start in range(0, len(text), 4)]
        usage = {"completion_tokens": len(tokens), "prompt_tokens": 1, "total_tokens": len(tokens) + 1}
        if not body.get("stream"):
            await asyncio.sleep(seconds)
            return web.json_response({"choices": [_choice(tokens, "message", finish)], "usage": usage})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(chunk):
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        await send({"choices": [_choice(tokens[:1], "delta")]})
        await asyncio.sleep(seconds)
        await self.gate.wait()
        if answer == "break":
            await send({"error": {"message": "EngineCore encountered an issue.", "code": 500}})
            return response
        step = body.get("stream_interval", 1)
        for start in range(1, len(tokens), step):
            await send({"choices": [_choice(tokens[start : start + step], "delta")]})
        while finish == "loop":
            await send({"choices": [_choice(["and so on it goes, "], "delta")]})
            await asyncio.sleep(0)
        await send({"choices": [_choice([], "delta", finish)]})
        await send({"choices": [], "usage": usage})
        await response.write(b"data: [DONE]\n\n")
        return response


def _lognormal_for(body):
    """With a mean of 1. The same image always takes the same time, so that two loads can be compared."""
    return random.Random(str(body["messages"][0]["content"][0])).lognormvariate(-0.125, 0.5)


def _choice(tokens, field, finish=None):
    logprobs = [
        {"token": token, "logprob": math.log(0.95), "bytes": list(token.encode()), "top_logprobs": []}
        for token in tokens
    ]
    return {
        "index": 0,
        field: {"role": "assistant", "content": "".join(tokens)},
        "logprobs": {"content": logprobs},
        "finish_reason": finish,
    }


async def _main():
    parser = argparse.ArgumentParser()
    parser.add_argument("serve", nargs="*", help="as vLLM's own command: serve MODEL")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--seats", type=int, default=32)
    parser.add_argument("--mean-seconds", type=float, default=0)
    parser.add_argument("--words", type=int, default=0)
    parser.add_argument("--answer")
    parser.add_argument("--gateway-seats", type=float, default=math.inf)
    parser.add_argument("--no-metrics", action="store_true")
    given, _ = parser.parse_known_args()
    server = SimulatedVllm(
        given.serve[1] if given.serve else GRANITE,
        given.seats,
        given.mean_seconds,
        not given.no_metrics,
        words=given.words,
    )
    server.port, server.always, server.gateway_seats = given.port, given.answer, given.gateway_seats
    await server.start()
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(_main())
