"""Families that are given as data."""

import json

import numpy as np
import pytest

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.vllm.served_model import pick_model
from ocrmill.ocr.families.choice import FamilyChoice
from ocrmill.ocr.families.family import Reply, View
from ocrmill.ocr.image import PageImage

MINE = 'prompt = "Read «this»."\nlongest_side = 560\nside_multiple = 28\ngrammar = "boxed-json"\nbox_grid = 0\n'


def view(width=1700, height=2200):
    pixels = np.full((height, width), 255, np.uint8)
    pixels[:100, :100] = 0
    return View(lambda: PageImage(pixels, width, height), lambda _: True, is_one_region=False, wants_math=True)


@pytest.mark.parametrize(
    "model, name, prompt, longest_side",
    [
        ("lightonai/LightOnOCR-3-0.8B", "lightonocr", "grounding", 2048),
        ("lightonai/LightOnOCR-3-1B", "lightonocr", "grounding", 1540),
        ("lightonai/LightOnOCR-2-1B", "lightonocr", "", 1540),
        ("/surya/models/DeepSeek_OCR-2", "deepseek-ocr", "<|grounding|>Convert the document to markdown.", 1684),
        ("ibm-granite/granite-docling-258M", "granite-docling", "Convert this page to docling.", 2048),
    ],
)
def test_a_models_name_tells_its_family_and_its_version(model, name, prompt, longest_side):
    family = FamilyChoice().family_of(model)
    ask = family.begin(view())
    assert (family.name, ask.prompts[0].text, max(ask.memo[0])) == (name, prompt, longest_side)


def test_olmocr_is_asked_again_with_the_page_turned_as_it_says():
    family = FamilyChoice("olmocr").family_of().model_copy(update={"prompt_from": None})
    front = "---\nprimary_language: en\nis_rotation_valid: {}\nrotation_correction: {}\n---\nSome text"
    again = family.resume(view(), family.begin(view()), [Reply(front.format(False, 90), "stop")])
    assert again.memo[0] == (1288, 995) and again.prompts[0].is_text_first
    answer = family.resume(view(), again, [Reply(front.format(True, 0), "stop")])
    assert (answer.rotation, [block.text for block, _ in answer.blocks]) == (90, ["Some text"])


@pytest.mark.parametrize("place", ["absent_package:PROMPT", "os:path", "os.path:join"])
def test_a_prompt_that_cannot_be_imported_names_the_extra(place):
    family = FamilyChoice("chandra").family_of().model_copy(update={"prompt_from": place})
    with pytest.raises(OcrmillError, match=r"pip install '.\[chandra\]'"):
        family.check_installed()


@pytest.mark.parametrize(
    "content", [MINE.encode(), MINE.replace("\n", "\r\n").encode("utf-8-sig")], ids=["plain", "Windows"]
)
def test_a_file_of_ones_own_gives_a_family_whose_boxes_may_be_pixels(saved, content):
    family = FamilyChoice(file=saved(content)).family_of("any-model")
    ask = family.begin(view())
    answer = family.resume(view(), ask, [Reply('[{"bbox": [0, 0, 210, 140], "text": "Top"}]', "stop")])
    assert (ask.prompts[0].text, ask.memo[0], answer.blocks[0][1]) == ("Read «this».", (420, 560), (0, 0, 0.5, 0.25))
    assert family.key != FamilyChoice(file=saved(content + b"max_tokens = 9", "other")).family_of().key


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'grammar = "yaml"', "grammar: Input should be"),
        (b'grammar = "markdown"\npromt = "x"', "promt: Extra inputs"),
        (b"grammar = markdown", "line 1"),
        (MINE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(OcrmillError, match=cause):
        FamilyChoice(file=saved(content)).family_of()


def test_of_many_listed_models_the_one_for_ocr_is_taken_or_else_the_user_must_choose():
    def listing(*names):
        return json.dumps({"data": [{"id": name} for name in names]}).encode()

    assert pick_model(listing("llama3", "deepseek-ocr:3b"), None, "here").id == "deepseek-ocr:3b"
    with pytest.raises(OcrmillError, match="Name the one to use with --model"):
        pick_model(listing("llama3", "qwen3-vl"), None, "here")
