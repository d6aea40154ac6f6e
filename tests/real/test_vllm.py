"""A real vLLM with granite-docling."""

import asyncio
import uuid
from typing import get_args

import httpx
import pytest
import typst
from PIL import Image, ImageDraw, ImageFont

from ocrmill.app.examples import LEFT_COLUMN, RIGHT_COLUMN
from ocrmill.app.service import Service
from ocrmill.app.settings import FamilyName, Settings
from ocrmill.ocr.engines.vllm import generation
from tests.support.documents import SENTENCE, encoded, flat, line_image, page_image
from tests.support.running import read_file, server_process, until, wait_for

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def http(real_vllm, jaeger, tmp_path_factory):
    with server_process(
        tmp_path_factory.mktemp("data"), "--vllm-url", real_vllm.url, "--workers", 1, env=jaeger.env
    ) as client:
        yield client


def test_a_page_has_the_right_text_and_boxes_and_vllms_span_joins_its_trace(http, jaeger):
    image = page_image("Harvest Report", (1400, 340), 60, (80, 40))
    ImageDraw.Draw(image).text((80, 190), f"{SENTENCE} in March.", 0, ImageFont.load_default(36))
    request_id = uuid.uuid4().hex
    (page,) = http.post("/ocr", files={"file": encoded(image)}, headers={"X-Request-ID": request_id}).json()["pages"]
    heading, text = page["blocks"]
    assert (page["status"], page["engine"], heading["label"]) == ("ok", "vllm", "heading")
    assert (heading["text"], text["text"]) == ("Harvest Report", f"{SENTENCE} in March.")
    assert heading["bbox"] == pytest.approx([80, 50, 490, 112], abs=25)
    assert text["bbox"] == pytest.approx([80, 195, 830, 235], abs=25)
    assert text["confidence"] > 0.95 and text["lines"][0]["words"][1]["text"] == "mill"
    spans = jaeger.spans_of(request_id, "llm_request", "vllm_request", "batcher_process_jobs")
    assert spans["llm_request"]["references"][0]["spanID"] == spans["vllm_request"]["spanID"]


def test_a_formula_comes_back_as_latex_or_as_plain_text(http):
    image, draw_font = Image.new("L", (520, 110), 255), lambda size: ImageFont.truetype("DejaVuSerif.ttf", size)
    for x, y, size, text in [
        (30, 35, 44, "a"),
        (58, 18, 28, "2"),
        (92, 35, 44, "+ b"),
        (174, 18, 28, "2"),
        (208, 35, 44, "= c"),
        (286, 18, 28, "2"),
    ]:
        ImageDraw.Draw(image).text((x + 80, y), text, 0, draw_font(size))

    def read(**fields):
        reply = http.post("/ocr", files={"file": encoded(image)}, data={"skip_text_detection": True, **fields})
        return reply.json()["text"].replace(" ", "")

    assert read() == "$$a^{2}+b^{2}=c^{2}$$"
    assert read(recognize_math=False) == "a^2+b^2=c^2"


def test_auto_keeps_a_pdfs_text_and_gets_its_formula_from_one_crop(real_vllm, jaeger, tmp_path):
    pdf = typst.compile(f"{LEFT_COLUMN}\n$ a^2 + b^2 = c^2 $\n{RIGHT_COLUMN}".encode(), pdf_tags=False)
    with server_process(tmp_path, "--engine", "auto", "--vllm-url", real_vllm.url, env=jaeger.env) as http:
        request_id = uuid.uuid4().hex
        (page,) = http.post("/ocr", files={"file": pdf}, headers={"X-Request-ID": request_id}).json()["pages"]
        tags = jaeger.spans_of(request_id, "vllm_request", "batcher_process_jobs")["vllm_request"]["tags"]
    before, formula, after = page["blocks"]
    assert (flat(before["text"]), flat(after["text"])) == (LEFT_COLUMN, RIGHT_COLUMN) and page["tokens"] < 60
    assert (formula["text"].replace(" ", ""), formula["engine"]) == ("$$a^{2}+b^{2}=c^{2}$$", "vllm")
    assert {tag["key"]: tag["value"] for tag in tags}["piece"] == "formula"


def test_a_caller_who_leaves_frees_the_seat(http, real_vllm):
    async def leave():
        async with httpx.AsyncClient(timeout=None) as client:
            call = asyncio.create_task(
                client.post(f"{http.url}/ocr", files={"file": encoded(line_image(SENTENCE * 2))})
            )
            await until(lambda: asyncio.to_thread(real_vllm.running), 300)
            call.cancel()

    def finished():
        return [
            line
            for line in httpx.get(f"{real_vllm.url}/metrics").text.splitlines()
            if line.startswith("vllm:request_success_total") and '"stop"' in line
        ]

    before = finished()
    asyncio.run(leave())
    wait_for(lambda: not real_vllm.running(), 300)
    assert finished() == before and http.get("/stats").json()["page_errors"] == {"cancelled": 1}


async def test_vllm_accepts_each_of_suryas_requests(real_vllm, needs, saved, monkeypatch):
    """The model behind them is not Surya, so only the wire is proven: every request is generated for."""
    needs.package("surya")
    monkeypatch.setenv("SURYA_MAX_TOKENS_LAYOUT", "8")
    generate, endings = generation._generate, []

    async def noting(fleet, request, bulk):
        reply, prompt = await generate(fleet, request, bulk), request.prompt
        endings.append((prompt.text.split()[:3], "response_format" in prompt.fields, reply.tokens > 0))
        reply.text = (
            '[{"label": "Text", "bbox": "0 0 1000 1000", "count": 0}]' if prompt.fields.get("response_format") else ""
        )
        return reply

    monkeypatch.setattr(generation, "_generate", noting)
    async with Service(Settings(vllm_url=[real_vllm.url], model_family="surya", workers=1)) as service:
        await read_file(service, saved(encoded(line_image())), bulk=True)
    assert endings == [
        (["OCR", "this", "image"], False, True),
        (["Output", "the", "layout"], True, True),
        (["OCR", "this", "block"], False, True),
    ]


@pytest.mark.parametrize("name", [name for name in get_args(FamilyName) if name not in ("surya", "granite-docling")])
async def test_vllm_accepts_each_described_familys_request(real_vllm, needs, saved, monkeypatch, name):
    """Here too the model behind it is granite-docling, and a few tokens prove the wire."""
    if name in ("chandra", "olmocr"):
        needs.package(name)
    generate, tokens = generation._generate, []

    async def briefly(fleet, request, bulk):
        request.prompt.max_tokens = 4
        tokens.append((reply := await generate(fleet, request, bulk)).tokens)
        return reply

    monkeypatch.setattr(generation, "_generate", briefly)
    async with Service(Settings(vllm_url=[real_vllm.url], model_family=name, verify="off", workers=1)) as service:
        await read_file(service, saved(encoded(line_image())))
    assert len(tokens) == 1 and tokens[0] > 0


def test_ocrmill_recovers_when_vllm_is_restarted(http, real_vllm, needs):
    needs(real_vllm.command, "$TEST_VLLM_COMMAND")
    upload = {"file": encoded(line_image("Back again after the restart"))}
    real_vllm.stop()
    wait_for(lambda: http.get("/readyz").status_code == 503)
    assert http.post("/ocr", files=upload).json()["error"]["code"] == "engine_unavailable"
    job = http.post("/jobs", files=upload, data={"skip_text_detection": True}).json()["id"]
    real_vllm.start()
    assert "Back again after the restart" in http.get(f"/jobs/{job}/pages").json()["text"]
    assert http.get("/readyz").status_code == 200
