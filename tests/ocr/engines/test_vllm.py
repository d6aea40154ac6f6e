"""The vLLM path under faults, against the stand-in server. tests/real has the real one."""

import asyncio
import gc
import math
import socket
import time
from unittest.mock import AsyncMock

import aiohttp
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.app.examples import LEFT_COLUMN
from ocrmill.app.service import ReadRequest
from ocrmill.app.service.status import bottleneck
from ocrmill.ocr import EngineUnavailable, OcrmillError, Options, Source
from ocrmill.ocr.engines.vllm.replica import PROBE_SECONDS, Replica
from ocrmill.ocr.families import surya
from ocrmill.ocr.families.family import Prompt
from tests.support.documents import (
    page_image,
    prose_image,
    tagged_image,
    tiff_of,
)
from tests.support.running import read_file, until
from tests.support.simulated_vllm import SURYA, SimulatedVllm, image_of, tag_of


async def test_options_blank_pages_and_turned_pages(reading, vllm):
    async with reading(verify="ink") as read:
        page = await read()
        assert (page.text, page.engine, page.confidence, page.blocks[0].bbox) == (
            "page 7",
            "vllm",
            0.95,
            (0, 0, 448, 112),
        )
        assert vllm.requests[0]["skip_special_tokens"] is False and vllm.requests[0]["model"] == "alias"
        assert ((await read(page_image(""))).status, vllm.received) == ("blank", 1)

        vllm.script += ["<doctag><text><loc_1><loc_1><loc_9><loc_9>Let</text><formula>x ^ { 2 }</formula></doctag>"] * 2
        (block,) = (await read(options=Options(skip_text_detection=True))).blocks
        assert (block.text, block.bbox) == ("Let\n$$x ^ { 2 }$$", (0, 0, 448, 112))
        plain = await read(options=Options(recognize_math=False, with_bboxes=False))
        assert plain.text == "Let\n\nx^2" and "bbox" not in plain.model_dump_json()

        for turns in range(4):
            vllm.script.append(f"<text><loc_0><loc_0><loc_450><loc_400>{LEFT_COLUMN}</text>")
            page = await read(prose_image().rotate(-90 * turns, expand=True))
            assert np.array_equal(image_of(vllm.requests[-1]), prose_image())
            corner = [(0, 0), (page.width, 0), (page.width, page.height), (0, page.height)][turns]
            assert (page.rotation, page.blocks[0].polygon[0]) == (90 * turns, corner)


async def test_a_sideways_table_of_figures_is_set_upright(reading):
    rows = ("    ".join(str(1009 + 1237 * row * column % 8990) for column in range(1, 8)) for row in range(1, 15))
    table = Image.new("L", (760, 560), 255)
    ImageDraw.Draw(table).multiline_text((50, 50), "\n".join(rows), 0, ImageFont.load_default(28), spacing=4)
    async with reading() as read:
        for turns in (1, 3):
            assert (await read(table.rotate(-90 * turns, expand=True))).rotation == 90 * turns


async def test_model_faults_are_never_an_empty_success(reading, vllm):
    async with reading() as read:
        for answer in ("", "<doctag></doctag>", "no tags at all"):
            vllm.script.append(answer)
            assert (await read()).error.code == "bad_model_output"
        vllm.script.append(("length", "<doctag><text>So far\x1b"))
        page = await read()
        assert (page.status, page.text) == ("truncated", "So far")

        vllm.script.append(("loop", "<doctag><text>"))
        assert (await read()).text == "page 7" and vllm.requests[-1]["temperature"] > 0
        vllm.script += [("loop", "<doctag><text>")] * 4
        page = await read()
        assert page.status == "truncated" and len(page.text) < 60
        await until(lambda: vllm.aborted == 5)


async def test_server_faults_are_retried_a_bounded_number_of_times(reading, vllm):
    async with reading() as read:
        vllm.script += [429, 503, "break", 500]
        assert ((await read()).text, vllm.received) == ("page 7", 5)
        vllm.script += [500] * 5
        assert ((await read()).error.code, vllm.received) == ("engine_error", 10)
        vllm.script.append(400)
        assert ((await read()).error.code, vllm.received) == ("engine_error", 11)

        vllm.refuse = lambda body: "priority" in body and "Got priority 1 but Priority scheduling is not enabled."
        assert [(await read(bulk=True)).text for _ in range(2)] == ["page 7"] * 2
        assert [request.get("priority") for request in vllm.requests][-3:] == [1, None, None]
        vllm.refuse = lambda body: "This model's maximum context length is 512 tokens."
        assert "--max-model-len" in (await read()).error.message


@pytest.mark.parametrize("fault", ["stopped", 500, "hang"])
async def test_readiness_tells_the_truth_and_the_service_recovers(reading, vllm, fault):
    async with reading(vllm_stall_seconds=0.3) as read:
        if fault == "stopped":
            await vllm.stop()
        vllm.always = fault
        with pytest.raises(EngineUnavailable):
            await read()
        assert vllm.url in read.service.unavailable_reason.message
        await vllm.stop()
        vllm.always = None
        await vllm.start()
        await read.service.wait_until_ready(30)
        assert (await read()).text == "page 7"


async def test_a_vllm_that_never_answers_is_given_up_on_after_the_engine_wait(reading):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, began = f"http://127.0.0.1:{silent.getsockname()[1]}", time.monotonic()
        async with reading(vllm_url=[url], engine_wait_seconds=3) as read:
            started = time.monotonic()
            with pytest.raises(EngineUnavailable, match="no answer in time"):
                await read.service.wait_until_ready(3)
            assert time.monotonic() - started < 2, "the wait for the first answer was not counted"
            assert 3 <= started - began < PROBE_SECONDS


async def test_a_caller_who_leaves_aborts_the_generation(reading, vllm):
    async with reading() as read:
        vllm.gate.clear()
        leaver = asyncio.create_task(read())
        await until(lambda: vllm.running)
        leaver.cancel()
        await until(lambda: vllm.aborted and not read.service.batcher.running)


async def test_replicas_share_the_load_and_a_dead_ones_pages_go_elsewhere(reading, vllm, saved):
    other = await SimulatedVllm().start()
    async with reading(vllm_url=[vllm.url, other.url], max_in_flight=4, verify="ink") as read:
        vllm.gate.clear(), other.gate.clear()
        pages = asyncio.create_task(read_file(read.service, saved(tiff_of([tagged_image(n) for n in range(1, 31)]))))
        await until(lambda: vllm.running == other.running == 4)
        await other.stop()
        vllm.gate.set()
        assert [page.text for page in await pages] == [f"page {n}" for n in range(1, 31)]
        assert vllm.most_at_once == 4
        await other.start()
        await until(lambda: read.service.engine.capacity == 8)


@pytest.mark.parametrize("metrics", [True, False])
async def test_the_limit_finds_more_seats_than_a_batch_holds(reading, vllm, saved, metrics):
    vllm.seats, vllm.metrics = 40, metrics
    async with reading(max_batch_size=2, verify="ink") as read:
        vllm.gate.clear()
        pages = asyncio.create_task(read_file(read.service, saved(tiff_of([tagged_image(1)] * 100))))
        await until(lambda: vllm.running == 40 and vllm.waiting and read.service.engine.capacity <= 46)
        vllm.gate.set()
        assert len(await pages) == 100


@pytest.mark.parametrize(
    "server, settings, remedy",
    [
        ({"api_key": "k"}, {}, "--vllm-api-key"),
        ({}, {"model": "other"}, "--model"),
        ({"model": "llama"}, {}, "--model-family"),
        ({"model": SURYA}, {}, r"pip install '.\[surya\]'"),
        ({"model": "datalab-to/surya-ocr-2.5"}, {}, "cannot parse.*surya-ocr-2 instead"),
    ],
)
async def test_wrong_settings_stop_the_start_with_the_remedy(reading, vllm, monkeypatch, server, settings, remedy):
    monkeypatch.setattr(surya, "find_spec", lambda name: None)
    vars(vllm).update(server)
    with pytest.raises(OcrmillError, match=remedy):
        async with reading(**settings):
            pass


async def test_bulk_work_ends_though_vllm_fails_on_every_image(reading, vllm, saved):
    async with reading(verify="ink") as read:
        vllm.script += [500] * 1000
        source = Source(saved(tiff_of([tagged_image(1)] * 7)))
        pages = read.service.read_with_retry(ReadRequest(source), math.inf)
        assert [page.error.code async for page in pages] == ["engine_error"] * 7


async def test_replicas_with_different_checkpoints_are_refused(reading, vllm):
    other = await SimulatedVllm("someone/granite-docling-tuned").start()
    with pytest.raises(OcrmillError, match="Use one model"):
        async with reading(vllm_url=[vllm.url, other.url]):
            pass
    await other.stop()


async def test_load_is_summed_over_vllms_engines_whatever_their_labels_hold(vllm, monkeypatch):
    text = (
        'vllm:num_requests_running{engine="0",model_name="a} 9"} 2.0\nvllm:num_requests_running{engine="1"} 3e0 17\n'
        'vllm:num_requests_waiting 1\nvllm:num_requests_waiting_by_reason{reason="capacity"} 1\n'
    )
    monkeypatch.setattr(aiohttp.ClientResponse, "text", AsyncMock(return_value=text))
    async with aiohttp.ClientSession() as session:
        await (replica := Replica(vllm.url, session, None)).measure_load(is_full=False)
    assert replica.gauges == {"num_requests_running": 5, "num_requests_waiting": 1}


async def test_a_gateway_that_turns_requests_away_lowers_the_limit_and_nothing_is_aborted(reading, vllm, saved):
    vllm.gateway_seats = 3
    async with reading(verify="ink") as read:
        vllm.gate.clear()
        pages = asyncio.create_task(read_file(read.service, saved(tiff_of([tagged_image(n) for n in range(1, 41)]))))
        await until(lambda: read.service.engine.capacity == 3 and vllm.turned_away["/v1/models"] > 5)
        assert read.service.unavailable_reason is None and "turns requests away beyond 3" in bottleneck(read.service)
        vllm.gateway_seats = math.inf
        vllm.gate.set()
        assert [page.text for page in await pages] == [f"page {n}" for n in range(1, 41)]
        assert vllm.aborted == 0 and read.service.engine.capacity > 3


async def test_neighbouring_pages_that_a_healthy_vllm_fails_on_fail_alone(reading, vllm, saved):
    vllm.breaks_on = lambda body: tag_of(image_of(body)) in range(3, 15)
    async with reading(max_in_flight=1, verify="ink") as read:
        pages = await read_file(read.service, saved(tiff_of([tagged_image(n) for n in range(1, 17)])))
    assert [page.status for page in pages] == ["ok"] * 2 + ["failed"] * 12 + ["ok"] * 2


async def test_a_vllm_that_fails_on_any_picture_is_blamed_itself(reading, vllm):
    vllm.breaks_on = lambda body: True
    async with reading() as read:
        assert [(await read()).error.code for _ in range(5)] == ["engine_error"] * 5
        with pytest.raises(EngineUnavailable):
            await read()


async def test_vllms_own_words_reach_no_message_with_their_controls(reading, vllm):
    vllm.refuse = lambda body: "bad\x1b[31m\x07 page\r\n# Heading\u202e"
    async with reading() as read:
        assert (await read()).error.message == "vLLM refused the page (400: bad page # Heading)."


async def test_no_image_is_held_while_vllm_generates(reading, vllm):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (700, 700), np.uint8))
    async with reading(verify="off") as read:
        gc.collect()
        vllm.gate.clear()
        page = asyncio.create_task(read(noise))
        await until(lambda: vllm.running)
        assert {len(held.png_base64) for held in gc.get_objects() if isinstance(held, Prompt)} == {0}
        assert np.array_equal(image_of(vllm.requests[-1]), noise)
        page.cancel()
