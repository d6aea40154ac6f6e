"""`lang` at each door, with no Tesseract."""

from ocrmill.app.store.keys import settings_text
from ocrmill.ocr import Options
from tests.support.documents import SENTENCE, encoded, page_image
from tests.support.forked import ocrmill, server_process
from tests.support.running import code_of, serving


async def test_a_language_that_cannot_be_served_is_refused_before_anything_is_queued(tmp_path, no_tesseract):
    page = encoded(page_image())
    async with serving(tmp_path / "data") as served:
        await served.service.wait_until_ready(60)
        for route in ("/ocr", "/jobs"):
            refused = await served.post(route, page, lang="en,el")
            assert code_of(refused) == (422, "not_supported") and "tesseract-ocr-ell" in refused.text
            assert code_of(await served.post(route, page, lang="elvish!")) == (422, "bad_field")
        assert (await served.post("/ocr", page, lang="en,de")).json()["text"] == SENTENCE
        assert served.spooled() == []


def test_a_server_does_not_start_with_a_language_that_it_lacks(tmp_path, no_tesseract):
    done = ocrmill("serve", "--port", 0, "--data-dir", tmp_path / "data", env={"OCRMILL_LANG": "ko"})
    assert done.returncode == 2 and "tesseract-ocr-kor" in done.stderr


def test_a_run_is_refused_as_a_whole_on_a_server_and_as_a_dry_run(tmp_path, saved, no_tesseract):
    page = saved(encoded(page_image()))
    with server_process(tmp_path / "data", "--workers", 1) as http:
        for flags in (["--server", http.url], ["--dry-run"]):
            done = ocrmill("ocr", page, "--lang", "ko", *flags)
            assert done.returncode == 2 and "tesseract-ocr-kor" in done.stderr
        assert ocrmill("ocr", page, "--lang", "en", "--server", http.url).stdout.strip() == SENTENCE


def test_only_a_language_that_changes_the_reading_changes_a_run_s_key(no_tesseract):
    keys = [settings_text("model", Options(lang=lang), "auto") for lang in (None, "auto", "eng,deu", "rus,eng", "rus")]
    assert keys[0] == keys[1] == keys[2] != keys[3] == keys[4]
    assert settings_text("model", Options(lang="frk"), "auto") not in keys
