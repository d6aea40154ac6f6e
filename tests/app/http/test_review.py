import io
import json
from urllib.parse import quote

import pikepdf
import pypdfium2 as pdfium
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import Notice
from tests.support.containers import unzipped
from tests.support.documents import SENTENCE, encoded, numbered_pdf, page_image, pdf_bytes, scan_pdf
from tests.support.engines import HeldEngine
from tests.support.running import code_of, json_lines, serving, wait_for


def fields(**values):
    return {name: (None, str(value)) for name, value in values.items()}


def test_a_locked_pdf_is_shown_and_corrected_by_whoever_brings_its_password(http):
    locked = pdf_bytes(scan_pdf(page_image()), encryption=pikepdf.Encryption(user="sésame", owner="x"))
    data, password = {"password": "sésame", "format": "pdf", "lang": "en"}, {"X-PDF-Password": quote("sésame")}
    job = http.post("/jobs", files={"file": ("a.pdf", locked)}, data=data).headers["Location"]
    (brief,) = json_lines(http.get(f"{job}/pages?blocks=false").text)
    assert (brief["text"], brief["blocks"], brief["file"]) == (SENTENCE, [], "a.pdf")
    listed = http.get(f"{job}/files").json()
    assert (
        listed["files"][0].items() >= {"name": "a.pdf", "has_highres": False}.items()
        and listed["fields"]["lang"] == "eng"
    )
    assert "sésame" not in str(listed) and http.get(f"{job}/files/0").content == locked

    page = f"{job}/files/0/pages/1"
    assert code_of(http.get(f"{page}/picture")) == (422, "password_required")
    assert Image.open(io.BytesIO(http.get(f"{page}/picture", headers=password).content)).size == (800, 400)
    correction = fields(block=0, line=0, was=SENTENCE, text="The mill ground rye")
    assert http.patch(page, files=correction).json()["blocks"][0]["lines"][0]["read_as"] == SENTENCE
    assert code_of(http.patch(page, files=correction)) == (409, "text_changed")
    assert http.get(page).json()["text"] == "The mill ground rye" and http.get(job).json()["pages_corrected"] == 1
    assert code_of(http.get(f"{job}/result")) == (
        422,
        "password_required",
    )  # The PDF that was made ahead is out of date.
    searchable = pdfium.PdfDocument(http.get(f"{job}/result", headers=password).content, password="sésame")
    assert searchable[0].get_textpage().get_text_range() == "The mill ground rye"
    for missing in ("files/1", "files/0?highres=true", "files/0/pages/2", "files/0/pages/2/picture"):
        assert code_of(http.get(f"{job}/{missing}")) == (404, "not_found")


def test_an_uploads_page_is_corrected_and_still_goes_with_its_original(http):
    file = {"file": encoded(page_image())}
    result = http.post("/ocr", files=file).json()
    correction = fields(block=0, line=0, was=SENTENCE, text="Something else entirely was written")
    result["pages"] = [
        http.post("/correct", files=correction | {"page": json.dumps(result["pages"][0]).encode()}).json()
    ]
    exported = http.post("/export", files=file | {"result": json.dumps(result).encode()}, data={"format": "pdf"})
    assert pdfium.PdfDocument(exported.content)[0].get_textpage().get_text_range().startswith("Something else")
    assert code_of(http.post("/correct", files=correction | {"page": b"{}"})) == (422, "bad_field")


async def test_a_retry_leaves_a_corrected_page_alone_and_no_other_tenant_sees_it(tmp_path):
    class CutOff(HeldEngine):
        async def _read(self, task):
            page = await super()._read(task)
            return page.model_copy(update={"status": "truncated", "error": Notice(code="output_truncated", message="")})

    async with serving(tmp_path, engine := CutOff(is_open=True), api_key=["a", "b"]) as served:
        http, other = served.http, {"Authorization": "Bearer b"}
        http.headers["Authorization"] = "Bearer a"
        job = (await served.post("/jobs", numbered_pdf(2))).headers["Location"]
        await http.get(f"{job}/pages")
        await http.patch(f"{job}/files/0/pages/1", files=fields(block=0, was="page 1", text="mended"))
        await http.post(f"{job}/retry")
        await http.get(f"{job}/pages")
        assert [task.number for task in engine.started] == [1, 2, 2]
        assert (await http.get(f"{job}/result?format=txt")).text == "mended\n\fpage 2\n"
        for path in ("files", "files/0", "files/0/pages/1", "files/0/pages/1/picture"):
            assert (await http.get(f"{job}/{path}", headers=other)).status_code == 404
        assert (await http.get("/stats/requests")).json()["requests"][0]["class"] == "bulk"
        assert (await http.get("/stats/requests", headers=other)).json()["requests"] == []


def test_a_slow_requests_time_is_accounted_for(http):
    files = {"file": ("slow.png", (EXAMPLES / "report.png").read_bytes())}
    http.post("/ocr", files=files, data={"format": "md"}, headers={"X-Request-ID": "slow"})

    def listed():  # A request is listed once it has been cleared away, which is just after its reply.
        return [each for each in http.get("/stats/requests").json()["requests"] if each["request_id"] == "slow"]

    (request,) = wait_for(listed)
    page = request["slowest_page"]
    assert request["file"] == "slow.png" and request["steps_ms"].keys() == {"upload", "inspect", "export", "pages"}
    assert page["steps_ms"].keys() >= {"render", "detect", "recognise", "layout"}
    for whole in (request, page):
        assert abs(sum(whole["steps_ms"].values()) - whole["total_ms"]) < 5


class Doubting(HeldEngine):
    async def _read(self, task):
        page = await super()._read(task)
        if page.blocks:
            page.status = "low_confidence"
            page.warn("unread_text", "Some writing could not be read.", (0, 50, 50, 60))
        return page


async def test_a_check_shows_everywhere_outlasts_a_restart_and_is_undone(tmp_path):
    async def counts(http):
        job, files = (await http.get(path)).json(), (await http.get(f"{path}/files")).json()["files"]
        streamed = sum(line["doubts_left"] for line in json_lines((await http.get(f"{path}/pages")).text))
        assert streamed == job["doubts_left"]
        return [(each["doubts_left"], each["pages_checked"], each["pages_failed"]) for each in (job, *files)]

    async with serving(tmp_path, engine := Doubting(is_open=True)) as served:
        engine.failing = {2}
        path = (await served.http.post("/jobs", files=[("file", numbered_pdf(n)) for n in (1, 2)])).headers["Location"]
        await served.http.get(f"{path}/pages")
        assert await counts(served.http) == [(3, 0, 1), (1, 0, 0), (2, 0, 1)]
        (doubt,) = (await served.http.get(f"{path}/files/0/pages/1")).json()["review"]
        page = (await served.http.patch(f"{path}/files/0/pages/1", files=fields(doubt=doubt["id"]))).json()
        assert page["checked"] and page["review"] == []
        await served.http.patch(f"{path}/files/1/pages/2", files=fields(add=True, text="Typed"))
    async with serving(tmp_path, engine := Doubting(is_open=True)) as served:
        await served.http.post(f"{path}/retry")
        assert await counts(served.http) == [(1, 2, 0), (0, 1, 0), (1, 1, 0)] and not engine.started
        first, second = unzipped((await served.http.get(f"{path}/result?format=md")).content).values()
        assert first == b"page 1\n" and b"low_confidence" in second and second.endswith(b"Typed\n")
        await served.http.patch(f"{path}/files/0/pages/1", files=fields(checked=False))
        assert (await counts(served.http))[1] == (1, 0, 0)
        for wrong in ({}, {"checked": True, "block": 0}, {"add": True}, {"add": True, "text": "a", "bbox": "5,5,1,1"}):
            reply = await served.http.patch(f"{path}/files/0/pages/1", files=fields(was="", **wrong))
            assert code_of(reply) == (422, "bad_field")


async def test_jobs_are_searched_by_any_files_name_or_their_id(tmp_path):
    async with serving(tmp_path, HeldEngine()) as served:
        names = [["a.pdf", "MÄRZ 100%.pdf"], ["100 days.pdf"]]
        sent = [await served.http.post("/jobs", files=[("file", (n, numbered_pdf(1))) for n in each]) for each in names]
        first, second = (reply.json()["id"] for reply in sent)
        for text, ids in {
            "märz": [first],
            "100%": [first],
            "100": [second, first],
            second[8:20]: [second],
            "_!": [],
        }.items():
            assert [
                job["id"] for job in (await served.http.get("/jobs", params={"search": text})).json()["jobs"]
            ] == ids


def test_a_page_is_explained_in_a_job_and_in_an_upload(http):
    file = {"file": ("<b>.png", encoded(page_image()))}
    job = http.post("/jobs", files=file, data={"with_bboxes": "false"}).headers["Location"]
    for reply in (http.get(f"{job}/files/0/pages/1/explanation"), http.post("/explain", files=file)):
        assert SENTENCE in reply.text and "&lt;b&gt;.png" in reply.text
        assert "sandbox" in reply.headers["Content-Security-Policy"]
    assert code_of(http.get(f"{job}/files/0/pages/2/explanation")) == (404, "not_found")
