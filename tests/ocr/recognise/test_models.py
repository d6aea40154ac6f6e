import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
from PIL import ImageDraw

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import corners
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.ppocr.files import model_files
from ocrmill.ocr.recognise.ppocr.graph import without_subnormals
from ocrmill.ocr.recognise.ppocr.models import Network, load_models
from ocrmill.ocr.recognise.ppocr.quick_detector import quick_detector
from ocrmill.ocr.recognise.ppocr.recognition import final_reading, glance, read_in_full
from ocrmill.ocr.recognise.script_classifier import ScriptScores
from tests.support.documents import encoded, line_image, page_image


@pytest.fixture(scope="module")
def bare_recogniser():
    model = onnx.load(model_files(None)[1])
    characters = model.metadata_props.pop().value.strip("\n").split("\n")
    return model.SerializeToString(), [{"m": "w", "w": "m"}.get(char, char) for char in characters]


@pytest.mark.parametrize("layout", ["hub", "Windows text"])
def test_other_models_come_from_a_folder_with_their_own_dictionary(read, saved, bare_recogniser, layout):
    model, swapped = bare_recogniser
    if layout == "hub":
        saved(yaml.safe_dump({"PostProcess": {"character_dict": swapped}}).encode(), "models/x_rec_onnx/inference.yml")
        folder = saved(model, "models/x_rec_onnx/inference.onnx").parent.parent
    else:
        saved(" \r\n".join(["", *swapped, ""]).encode("utf-8-sig"), "models/dict.txt")
        folder = saved(model, "models/x_rec.onnx").parent
    assert read(encoded(page_image()), models=folder).text == "The will ground tmelve tons of mheat"


@pytest.mark.parametrize("name, cause", [("notes.txt", "no .onnx file"), ("rec.onnx", "does not run as PP-OCR")])
def test_a_wrong_models_folder_is_explained(tmp_path, name, cause):
    shutil.copy(model_files(None)[0], tmp_path / name)
    with pytest.raises(OcrmillError, match=cause):
        load_models(Path(tmp_path))


def subnormals(model):
    weights = np.concatenate([onnx.numpy_helper.to_array(one).ravel() for one in model.graph.initializer])
    return np.count_nonzero((weights != 0) & (np.abs(weights) < np.finfo(np.float32).tiny))


@pytest.mark.parametrize("rewrite, tolerance", [(quick_detector, 1e-3), (without_subnormals, 1e-6)])
def test_a_rewritten_detector_has_no_subnormal_weights_and_finds_the_same(rewrite, tolerance):
    published = model_files(None)[0]
    page = np.asarray(page_image(size=(320, 160), ink=(120, 0, 40), paper=(250, 240, 200), mode="RGB"))
    rewritten = rewrite(published)
    assert subnormals(onnx.load(published)) > 100_000
    assert subnormals(onnx.load_from_string(rewritten)) == 0
    heat = Network(rewritten)(page)
    assert heat.max() > 0.9
    np.testing.assert_allclose(heat, Network(published)(page), atol=tolerance)


def test_a_latin_line_is_read_without_the_chinese_classes_and_reads_the_same(monkeypatch):
    models, pixels = load_models(None), np.asarray(line_image("Café Müller paid £12.50 (±3%)"))
    quad = corners((8, 10, pixels.shape[1] - 8, 48))
    small = glance(models, pixels, quad)
    assert small.scripts.looks_latin
    monkeypatch.setattr(ScriptScores, "looks_latin", False)
    whole = glance(models, pixels, quad)
    assert small.text == whole.text
    assert small.scores == pytest.approx(whole.scores, abs=0.01)


@pytest.mark.parametrize("is_photograph, text", [(False, "The mi11"), (True, "The mill")])
def test_a_nearly_sure_line_is_read_again_in_a_photograph(is_photograph, text):
    pixels = np.asarray(line_image("The mill"))
    line = RecognisedLine(corners((8, 10, pixels.shape[1] - 8, 48)), list("The mi11"), [0.98] * 8, [0.5] * 8, 0.0)
    assert final_reading(load_models(None), pixels, line, is_photograph).text == text


@pytest.mark.parametrize("read", [glance, partial(read_in_full, looks_latin=True)], ids=["quick", "full"])
def test_a_lone_chinese_character_in_a_line_that_looks_latin_is_read(monkeypatch, read):
    monkeypatch.setattr(ScriptScores, "looks_latin", True)
    draw = ImageDraw.Draw(image := line_image("the sign        means a mountain"))

    draw.line([(138, 21), (138, 40), (160, 40)], 0, 2)
    draw.line([(160, 21), (160, 43)], 0, 2)
    draw.line([(149, 14), (149, 40)], 0, 2)
    assert "山" in read(load_models(None), np.asarray(image), corners((8, 10, image.width - 8, 48))).text
