import asyncio
import sqlite3
from contextlib import closing

import pytest
from mistralai.client import Mistral
from mistralai.client.errors import MistralError
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from tests.support.documents import data_uri, encoded, numbered_pdf, page_image, tagged_image, tiff_of
from tests.support.engines import HeldEngine
from tests.support.running import code_of, serving, until
from tests.support.simulated_vllm import doctags

PAGE = encoded(page_image())


@pytest.fixture
def mistral(http):
    with Mistral(api_key="unused", server_url=http.url) as sdk:
        yield sdk


def test_mistrals_sdk_uploads_signs_reads_and_deletes(mistral, http):
    file = mistral.files.upload(file={"file_name": "a.pdf", "content": numbered_pdf(4)}, purpose="ocr")
    url = mistral.files.get_signed_url(file_id=file.id).url
    for document in ({"type": "document_url", "document_url": url}, {"type": "file", "file_id": file.id}):
        reply = mistral.ocr.process(model="any-name", document=document, pages="0,2-3")
        assert [(page.index, page.markdown) for page in reply.pages] == [
            (n, f"This is page {n + 1}") for n in (0, 2, 3)
        ]
    assert mistral.files.download(file_id=file.id).read() == http.get(url).content
    assert http.get(url.replace("expires=1", "expires=2")).status_code == 401
    assert [each.id for each in mistral.files.list().data] == [mistral.files.retrieve(file_id=file.id).id]
    assert mistral.files.delete(file_id=file.id).deleted and http.get(url).status_code == 404


def test_mistrals_sdk_gets_blocks_tables_figures_and_confidences_of_a_data_uri(mistral):
    report = Image.open(EXAMPLES / "report.png")
    report.paste(Image.linear_gradient("L").resize((200, 160)).point(lambda v: v // 2), (1200, 40))
    (page,) = mistral.ocr.process(
        model="m", document={"type": "image_url", "image_url": data_uri(encoded(report))}, table_format="html",
        include_image_base64=True, confidence_scores_granularity="word",
    ).pages  # fmt: skip
    assert page.markdown.startswith("# Harvest Report") and "[tbl-0.html](tbl-0.html)" in page.markdown
    assert "<td>Barley</td>" in page.tables[0].content and page.dimensions.width == 1500
    assert {block.type for block in page.blocks} == {"title", "text", "caption", "table", "image"}
    assert page.images[0].image_base64.startswith("data:image/jpeg") and page.images[0].top_left_x == pytest.approx(
        1200, abs=15
    )
    word = page.confidence_scores.word_confidence_scores[1]
    assert page.markdown[word.start_index :].startswith("Report") and word.confidence > 0.9


@pytest.mark.parametrize(
    "url, fields, words",
    [
        ("http://127.0.0.1:9/a.pdf", {}, "never fetches an outside URL"),
        (data_uri(PAGE), {"document_annotation_format": {"type": "json_object"}}, "no annotations"),
        (data_uri(PAGE[:900]), {}, "Page index 0"),
    ],
    ids=["outside", "annotations", "failed page"],
)
def test_mistrals_sdk_is_told_what_cannot_be_done(mistral, url, fields, words):
    with pytest.raises(MistralError) as raised:
        mistral.ocr.process(model="m", document={"type": "document_url", "document_url": url}, **fields)
    assert raised.value.status_code == 422 and words in raised.value.body


async def test_a_truncated_page_comes_back_with_a_note_and_a_hopeless_one_does_not_look_retryable(vllm, tmp_path):
    body = {"document": {"type": "document_url", "document_url": data_uri(tiff_of([tagged_image(1), tagged_image(2)]))}}
    async with serving(tmp_path, vllm_url=[vllm.url], max_in_flight=1) as served:
        vllm.script += [doctags("page 1"), ("length", "<doctag><text>So far")]
        reply = await served.http.post("/v1/ocr", json=body)
        whole, cut = (page["markdown"] for page in reply.json()["pages"])
        assert (whole, reply.headers["X-OCR-Status"]) == ("page 1", "partial")
        assert cut.startswith("So far\n\n> Page 2 truncated: ")
        vllm.script += [""] * 2
        reply = await served.http.post("/v1/ocr", json=body)
        assert code_of(reply) == (422, "bad_model_output") and reply.json()["message"].startswith("Page index 0")


async def test_a_client_that_gives_up_and_asks_again_finds_the_pages_that_were_read(tmp_path):
    def kept():
        with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
            return db.execute("SELECT count(*) FROM pages").fetchone()[0]

    asked = {"model": "any", "document": {"type": "document_url", "document_url": data_uri(numbered_pdf(9))}}
    async with serving(tmp_path, engine := HeldEngine(), api_key=["a", "b"]) as served:

        def call(key):
            return asyncio.ensure_future(
                served.http.post("/v1/ocr", json=asked, headers={"Authorization": f"Bearer {key}"})
            )

        for pages in (3, 6):
            attempt = call("a")
            await engine.end_pages(3)
            await until(lambda pages=pages: kept() == pages)
            attempt.cancel()
            await until(lambda: not engine.held and not served.service.batcher.waiting)
        engine.open()
        for key, numbers in (("b", range(1, 10)), ("a", range(7, 10))):
            engine.batches.clear()
            reply = (await call(key)).json()
            assert [page["markdown"].strip() for page in reply["pages"]] == [f"page {n}" for n in range(1, 10)]
            assert [task.number for task in engine.started] == list(numbers)
        assert not kept()
