import pytest

from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError


def test_a_flag_beats_a_variable_which_beats_suyas(monkeypatch):
    monkeypatch.setenv("SUYA_MAX_BATCH_SIZE", "3")
    assert Settings.load().max_batch_size == 3
    monkeypatch.setenv("OCRMILL_MAX_BATCH_SIZE", "4")
    assert (Settings.load().max_batch_size, Settings.load(max_batch_size=5).max_batch_size) == (4, 5)
    monkeypatch.setenv("OCRMILL_VLLM_URL", "http://a:1, http://b:2/v1")
    assert (Settings.load().vllm_url, Settings.load().engine_name) == (["http://a:1", "http://b:2/v1"], "vllm")
    monkeypatch.setenv("SUYA_BATCH_WAIT_MS", "soon")
    with pytest.raises(OcrmillError, match="SUYA_BATCH_WAIT_MS"):
        Settings.load()


def test_white_space_around_a_variable_does_not_count(monkeypatch):
    monkeypatch.setenv("OCRMILL_ENGINE", "embedded\r")
    monkeypatch.setenv("OCRMILL_MAX_BATCH_SIZE", " ")
    monkeypatch.setenv("SUYA_MAX_BATCH_SIZE", "3")
    monkeypatch.setenv("PORT", "1")
    settings = Settings.load()
    assert (settings.engine, settings.max_batch_size, settings.port) == ("embedded", 3, 8000)
    assert settings.model_fields_set == {"engine", "max_batch_size"}
