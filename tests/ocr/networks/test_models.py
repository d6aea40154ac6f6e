import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
from PIL import ImageDraw

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import corners
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.files import FAST_RECOGNISER, model_files
from ocrmill.ocr.networks.ppocr.models import load_models, without_subnormals
from ocrmill.ocr.networks.ppocr.recognition import probe, recognise_fast
from ocrmill.ocr.text.ocr.passes import both_passes, second_pass
from scripts.training.fast_recogniser import fast_recogniser
from tests.support.documents import encoded, line_image, page_image
from tests.support.typeset import recognised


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


def test_the_detector_has_no_subnormal_weights_left():
    published = model_files(None)[0]
    assert subnormals(onnx.load(published)) > 100_000
    assert subnormals(without_subnormals(onnx.load(published))) == 0


def test_the_fast_recogniser_is_what_its_script_makes():
    assert onnx.load(FAST_RECOGNISER).graph == onnx.load_from_string(fast_recogniser()).graph


@pytest.mark.parametrize("is_photograph, text", [(False, "The mi11"), (True, "The mill")])
def test_a_nearly_sure_line_is_read_again_in_a_photograph(is_photograph, text):
    pixels = np.asarray(line_image("The mill"))
    line = recognised("The mi11", corners((8, 10, pixels.shape[1] - 8, 48)), 0.98, pixels)
    assert second_pass(load_models(None), [line], is_photograph)[0].text == text


def test_a_lone_chinese_character_in_a_latin_line_is_read():
    draw = ImageDraw.Draw(image := line_image("the sign        means a mountain"))
    draw.line([(138, 21), (138, 40), (160, 40)], 0, 2)
    draw.line([(160, 21), (160, 43)], 0, 2)
    draw.line([(149, 14), (149, 40)], 0, 2)
    (line,) = both_passes(load_models(None), [Crop(np.asarray(image), corners((8, 10, image.width - 8, 48)))])
    assert "山" in line.text


def test_a_clear_latin_line_is_scored_mostly_without_the_wide_classes():
    _, is_unclear, whole, *_ = load_models(None).fast(np.asarray(line_image("The mill grinds").resize((400, 32))))
    assert len(whole) == is_unclear.sum() < len(is_unclear) / 2


def test_a_probe_reads_the_same_without_the_latin_head_and_tells_the_way_up():
    pixels = np.asarray(line_image("The mill grinds rye at night"))
    crop = Crop(pixels, corners((8, 10, pixels.shape[1] - 8, 48)))
    (both,), (upright, turned) = (
        recognise_fast(load_models(None), [crop]),
        probe(load_models(None), [crop, crop.turned(2)]),
    )
    assert upright.symbols == both.symbols and both.latin_symbols and not upright.latin_symbols
    assert turned.scripts.may_be_upside_down and not upright.scripts.may_be_upside_down
