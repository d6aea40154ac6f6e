"""Our Surya path against the real surya-ocr's own client, and its real weights wherever they are served."""

import asyncio
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ocrmill.app.examples import EXAMPLES, LEFT_COLUMN
from ocrmill.app.service import Service
from ocrmill.app.settings import Settings
from ocrmill.ocr import Options
from tests.support.documents import encoded, line_image
from tests.support.running import read_file
from tests.support.simulated_vllm import SURYA, image_of, surya_div

pytestmark = pytest.mark.real

REPORT, LOWRES = EXAMPLES / "report.png", EXAMPLES / "report-lowres.png"
PARTS = [
    ("Section-Header", "70 90 400 180", "<h2>Harvest Report</h2>"),
    ("Text", "70 230 480 520", "<p>The <b>mill</b> &amp; its <math>x^2</math></p>"),
    ("Table", "70 680 800 890", "<table><tr><td>Rye</td><td>4</td></tr></table>"),
    ("Image", "530 230 950 520", "<p>never read</p>"),
    ("Text", "820 700 990 990", "<p>invented over bare paper</p>"),
]
PAGE_REPLY = "".join(surya_div(html, label, box) for label, box, html in PARTS)
LAYOUT_REPLY = json.dumps([{"label": label, "bbox": box, "count": 50} for label, box, _ in PARTS])
TEXTS = ["Harvest Report", "The mill & its $x^2$", "Rye\t4", ""]


@pytest.fixture
def their_manager(needs, vllm):
    needs.package("surya")
    from openai import OpenAI
    from surya.inference.backends.openai_client import chat_completions_batch

    class Manager:
        def generate(self, batch):
            return chat_completions_batch(
                batch, OpenAI(api_key="none", base_url=f"{vllm.url}/v1"), "alias", max_workers=1
            )

    vllm.model = SURYA
    return Manager()


async def our_page(vllm, path, highres=None, **settings):
    async with Service(Settings(vllm_url=[vllm.url], workers=1, max_in_flight=1, verify="off", **settings)) as service:
        return (await read_file(service, path, highres))[0]


def assert_same_requests(vllm):
    requests = list(vllm.requests)
    half = len(requests) // 2
    for theirs, ours in zip(requests[:half], requests[half:], strict=True):
        assert ours["messages"][0]["content"][1] == theirs["messages"][0]["content"][1]
        assert np.array_equal(image_of(ours).convert("RGB"), image_of(theirs).convert("RGB"))
        transport = {"messages", "headers", "stream", "stream_options", "stream_interval"}
        assert {k: v for k, v in ours.items() if k not in transport} == {
            k: v for k, v in theirs.items() if k not in transport
        }


def assert_same_blocks(ours, theirs):
    assert [block.label for block in theirs.blocks] == ["SectionHeader", "Text", "Table", "Picture"]
    assert [(block.label, block.text) for block in ours.blocks] == list(
        zip(["heading", "text", "table", "figure"], TEXTS, strict=True)
    )
    for our_block, their_block in zip(ours.blocks, theirs.blocks, strict=True):
        assert our_block.bbox == pytest.approx(their_block.bbox, abs=0.51)
    assert ours.blocks[0].confidence == pytest.approx(theirs.blocks[0].confidence)


@pytest.mark.parametrize("tint", [None, (255, 240, 220)])
async def test_a_whole_page_matches_suryas_own_client(their_manager, vllm, saved, tint):
    from surya.recognition import RecognitionPredictor

    image = Image.open(REPORT).convert("RGB")
    image = Image.fromarray(np.minimum(image, np.uint8(tint))) if tint else image
    vllm.script += [PAGE_REPLY] * 2
    (theirs,) = await asyncio.to_thread(RecognitionPredictor(their_manager), [image])
    assert_same_blocks(await our_page(vllm, saved(encoded(image))), theirs)
    assert_same_requests(vllm)


async def test_invented_text_is_dropped_with_a_warning_and_a_refused_schema_is_simplified(their_manager, vllm):
    vllm.script.append(PAGE_REPLY)
    (warning,) = (await our_page(vllm, REPORT)).warnings
    assert warning.code == "dropped_text" and "invented over bare paper" in warning.message
    vllm.refuse = lambda body: "\\d" in json.dumps(body.get("response_format")) and "JSON schema conversion failed"
    vllm.script += ["refused", LAYOUT_REPLY, *(html for *_, html in PARTS[:3])]
    assert [block.text for block in (await our_page(vllm, REPORT, surya_mode="layout")).blocks] == TEXTS


async def test_layout_on_the_small_image_and_blocks_from_the_large_match_too(their_manager, vllm):
    from surya.layout import LayoutPredictor
    from surya.recognition import RecognitionPredictor

    small, large = (Image.open(path).convert("RGB") for path in (LOWRES, REPORT))
    vllm.script += [LAYOUT_REPLY, *(html for *_, html in PARTS[:3])] * 2
    layout = await asyncio.to_thread(LayoutPredictor(their_manager), [small], [large.size])
    (theirs,) = await asyncio.to_thread(RecognitionPredictor(their_manager), [large], layout)
    assert_same_blocks(await our_page(vllm, LOWRES, highres=REPORT, surya_mode="layout"), theirs)
    assert_same_requests(vllm)


async def test_fallback_truncation_one_region_and_a_short_context(their_manager, vllm, saved):
    vllm.refuse = lambda body: body.get("max_tokens", 0) > 10_000 and "maximum context length is 12800 tokens"
    async with Service(Settings(vllm_url=[vllm.url], workers=1, max_in_flight=1, verify="off")) as service:

        async def read(*script, path=REPORT, **options):
            vllm.script += script
            return (await read_file(service, path, options=Options(**options)))[0]

        page = await read("refused for its budget", "no divs", LAYOUT_REPLY, *(html for *_, html in PARTS[:3]))
        assert (page.status, [block.text for block in page.blocks]) == ("ok", TEXTS)
        assert (await read("", "no JSON")).error.code == "bad_model_output"
        page = await read(("length", PAGE_REPLY[:130]), "no JSON")
        assert page.status == "truncated" and page.text.startswith("Harvest Report")
        region = await read(
            "<math display='block'>a+b</math>", path=saved(encoded(line_image())), skip_text_detection=True
        )
        assert region.text == "$$a+b$$" and "block image" in vllm.requests[-1]["messages"][0]["content"][1]["text"]


@pytest.mark.skipif(
    "TEST_SURYA_URL" not in os.environ, reason="needs $TEST_SURYA_URL: a vLLM with Surya's real weights"
)
async def test_the_real_weights_read_the_report():
    async with Service(Settings(vllm_url=[os.environ["TEST_SURYA_URL"]], workers=1)) as service:
        (page,) = await read_file(service, REPORT)
    assert page.status == "ok" and LEFT_COLUMN in " ".join(page.text.split())
    assert any("215.50" in cell.text for block in page.blocks for cell in block.cells)


def test_suryas_prompts_are_made_without_torch(needs):
    needs.package("surya")
    script = """
import importlib.machinery, sys
import numpy as np
find = importlib.machinery.PathFinder.find_spec
importlib.machinery.PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
from ocrmill.ocr.engines.vllm.pieces import ask_for_piece
from ocrmill.ocr.families.choice import FamilyChoice
(family := FamilyChoice("surya").family_of()).warm_up()
print(ask_for_piece(family, np.zeros((40, 300), np.uint8), "text", 99, 800).prompts[0].text, "torch" in sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("OCR this block") and said.endswith(" False\n")
