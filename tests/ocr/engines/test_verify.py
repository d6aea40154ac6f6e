"""A model's answer is checked against its page. The answers are scripted; the embedded engine is real."""

import asyncio
import textwrap
from functools import partial

import pytest
import typst
from PIL import Image, ImageDraw, ImageFont

from ocrmill.app.examples import LEFT_COLUMN, RIGHT_COLUMN
from ocrmill.app.service import engines
from ocrmill.ocr import Options, cell_grid
from ocrmill.ocr.engines.vllm.check_load import CheckLoad, PageCost
from ocrmill.ocr.pipeline import read_page
from tests.support.documents import encoded, flat, smudged_page, tagged_image, tiff_of
from tests.support.forked import ocrmill
from tests.support.running import code_of, read_file, serving, until
from tests.support.simulated_vllm import doctags, image_of
from tests.support.worker_calls import crash, fail, hang, ignoring_its_arguments, read_once

pytestmark = pytest.mark.usefixtures("each_picture_is_read_once")

TOTAL = "The total comes to 1248.50 for 36 sacks."
PARAGRAPHS = [(LEFT_COLUMN, 60), (TOTAL, 400), (RIGHT_COLUMN, 520)]
SIZE = 1000, 1000
UNRELATED = (
    "Thanks are due to all who helped with the county summer fair, and to the farmers who lent their carts. "
    "The mill band played until the evening, and the sale of cakes and flour will pay for the roof of the hall."
)
ROWS = [[str(12 + (37 * row + 23 * column) % 87) for column in range(5)] for row in range(11)]


def page():
    image = Image.new("L", SIZE, 255)
    for text, top in PARAGRAPHS:
        lines = "\n".join(textwrap.wrap(text, 60))
        ImageDraw.Draw(image).multiline_text((60, top), lines, 0, ImageFont.load_default(28), spacing=14)
    return image


def answer(*texts, more=""):
    """Gives each paragraph its true box and this text. None leaves it out."""
    places = (
        f"<loc_28><loc_{top // 2}><loc_450><loc_{top // 2 + 21 * len(textwrap.wrap(true, 60))}>"
        for true, top in PARAGRAPHS
    )
    return "".join(f"<text>{place}{text}</text>" for place, text in zip(places, texts, strict=True) if text) + more


def codes(result):
    return result.status, [warning.code for warning in result.warnings]


@pytest.fixture
async def read(reading, vllm):
    async with reading() as read_image:

        async def read_answer(verify, *script, image=None, **request):
            vllm.script.clear(), vllm.requests.clear()
            vllm.script += script
            return await read_image(image or page(), options=Options(verify=verify), **request)

        yield read_answer


async def test_ink_asks_again_for_what_is_missing_and_flags_what_stays_so(read, vllm):
    whole = await read("ink", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN))
    assert (codes(whole), len(vllm.requests), whole.blocks[0].lines) == (("ok", []), 1, [])
    lacking = answer(LEFT_COLUMN, None, RIGHT_COLUMN)
    assert codes(await read("off", lacking)) == ("ok", []) and len(vllm.requests) == 1

    mended = await read("ink", lacking, doctags(TOTAL))
    assert (codes(mended), mended.text) == (("ok", ["filled_in"]), whole.text)
    assert image_of(vllm.requests[-1]).height < 100
    for crop_reply in ("", 400, doctags(LEFT_COLUMN)):
        flagged = await read("ink", lacking, crop_reply)
        assert codes(flagged) == ("low_confidence", ["unread_text"])
        assert flagged.warnings[0].bbox == pytest.approx((60, 405, 570, 430), abs=25)


async def test_ink_asks_again_for_a_block_that_does_not_fit_its_writing(read):
    thin, fat = answer("The mill stands", TOTAL, RIGHT_COLUMN), answer(LEFT_COLUMN, LEFT_COLUMN, RIGHT_COLUMN)
    assert (await read("ink", thin, doctags(LEFT_COLUMN))).blocks[0].text == LEFT_COLUMN
    assert (await read("ink", fat, doctags(TOTAL))).blocks[1].text == TOTAL
    assert codes(await read("ink", thin, "")) == ("low_confidence", ["unread_text"])
    assert codes(await read("ink", fat, "")) == ("low_confidence", ["invented_text"])


@pytest.mark.parametrize("second_row", [TOTAL, TOTAL.replace("36", "41")])
async def test_a_crop_restores_a_row_that_is_like_its_neighbour_and_repeats_none(read, second_row):
    image = page()
    ImageDraw.Draw(image).text((60, 450), second_row, 0, ImageFont.load_default(28))
    mended = await read("ink", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN), doctags(second_row), image=image)
    assert [block.text for block in mended.blocks] == [LEFT_COLUMN, TOTAL, second_row, RIGHT_COLUMN]
    both = f"{TOTAL} {second_row}"  # The box holds only the first of them.
    kept = await read("ink", answer(LEFT_COLUMN, both, RIGHT_COLUMN), doctags(second_row), image=image)
    assert (codes(kept), [block.text for block in kept.blocks]) == (("ok", []), [LEFT_COLUMN, both, RIGHT_COLUMN])


async def test_a_figures_labels_may_be_left_out_but_not_the_page(read):
    figure = "<picture><loc_20><loc_190><loc_450><loc_230></picture>"
    for verify in ("ink", "full"):
        assert codes(await read(verify, answer(LEFT_COLUMN, None, RIGHT_COLUMN, more=figure))) == ("ok", [])
    mere_text = answer(LEFT_COLUMN, None, RIGHT_COLUMN, more="<picture><loc_28><loc_201><loc_290><loc_216></picture>")
    assert TOTAL in (await read("full", mere_text)).text
    assert TOTAL in (await read("ink", mere_text, doctags(TOTAL))).text
    assert (
        await read("ink", "<picture><loc_5><loc_5><loc_480><loc_480></picture>", "", "", "")
    ).status == "low_confidence"


async def test_full_fills_in_and_gives_the_models_words_their_true_boxes(read, vllm):
    result = await read("full", answer(LEFT_COLUMN.replace("each morning and take ", ""), None, RIGHT_COLUMN))
    assert [block.text for block in result.blocks] == [LEFT_COLUMN, TOTAL, RIGHT_COLUMN]
    assert (codes(result), len(vllm.requests)) == (("ok", ["filled_in"] * 2), 1)
    assert [line.text for line in result.blocks[2].lines] == textwrap.wrap(RIGHT_COLUMN, 60)
    left = 60 + ImageFont.load_default(28).getlength("The total comes to ")
    assert result.blocks[1].lines[0].words[4].bbox == pytest.approx((left, 400, left + 102, 435), abs=12)


@pytest.mark.parametrize("wrong", ["1243.50", "248.50", "124.850", "124850"])
async def test_full_flags_a_number_on_which_the_readings_differ(read, wrong):
    result = await read("full", answer(LEFT_COLUMN, TOTAL.replace("1248.50", wrong), RIGHT_COLUMN))
    assert codes(result) == ("low_confidence", ["readings_differ"])
    assert f'"{wrong}", and the embedded engine "1248.50"' in result.warnings[0].message
    assert 280 < result.warnings[0].bbox[0] < result.warnings[0].bbox[2] < 420


async def test_full_flags_a_lost_sign_a_swapped_date_a_number_in_math_and_one_put_in(read):
    row, image = "On 12/03/2024 it fell -17.25 or 25% in 14 days", page()
    ImageDraw.Draw(image).text((60, 450), row, 0, ImageFont.load_default(28))
    changes = [("", ""), ("12/03", "03/12"), ("-17", "17"), ("25%", r"$35\%$"), ("14", "14 500")]
    for old, new in changes:
        more = f"<text><loc_28><loc_225><loc_450><loc_246>{row.replace(old, new)}</text>"
        result = await read("full", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN, more=more), image=image)
        status, found = codes(result)
        assert (status, found[:1]) == (("low_confidence", ["readings_differ"]) if old else ("ok", [])), new


async def test_full_doubts_a_point_that_only_the_model_saw_unless_a_leading_zero_calls_for_it(read):
    row, image = "It weighs 175 and is off by 005 today", page()
    ImageDraw.Draw(image).text((60, 450), row, 0, ImageFont.load_default(28))
    for old, new, wanted in [("175", "1.75", ("low_confidence", ["readings_differ"])), ("005", "0.05", ("ok", []))]:
        more = f"<text><loc_28><loc_225><loc_450><loc_246>{row.replace(old, new)}</text>"
        assert codes(await read("full", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN, more=more), image=image)) == wanted


async def test_full_compares_numbers_that_the_model_spaced_out(read):
    image = page()
    ImageDraw.Draw(image).text((60, 450), "Ranges (0.005, 0.100) and (2.7,4.0) hold", 0, ImageFont.load_default(28))
    for digit, wanted in [(7, ("ok", [])), (9, ("low_confidence", ["readings_differ"]))]:
        row = f"Ranges (0 . 005 , 0 . 100) and (2 . {digit} , 4 . 0) hold"
        more = f"<text><loc_28><loc_225><loc_450><loc_246>{row}</text>"
        assert codes(await read("full", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN, more=more), image=image)) == wanted


async def test_full_flags_an_invented_sentence_but_neither_math_nor_a_misspelling(read):
    invented = LEFT_COLUMN.replace("Farmers", "It burned down in the war. Farmers")
    result = await read("full", answer(invented, TOTAL, RIGHT_COLUMN))
    assert codes(result) == ("low_confidence", ["invented_text"]) and "burned down" in result.warnings[0].message
    harmless = answer(LEFT_COLUMN.replace("wheel", "wheal"), TOTAL.replace("36", "$3 6 ^ { }$"), RIGHT_COLUMN)
    assert codes(await read("full", harmless)) == ("ok", [])


@pytest.mark.parametrize("false", [UNRELATED, RIGHT_COLUMN], ids=["invented", "repeated"])
@pytest.mark.parametrize("family", [None, "markdown"])
async def test_a_false_paragraph_is_replaced_whole_and_never_woven_in(reading, vllm, false, family):
    vllm.always = f"{false}\n\n{TOTAL}\n\n{RIGHT_COLUMN}" if family else answer(false, TOTAL, RIGHT_COLUMN)
    async with reading(model_family=family) as read:
        result = await read(page())
    assert [(flat(block.text), block.engine) for block in result.blocks] == [
        (LEFT_COLUMN, "embedded"),
        (TOTAL, None),
        (RIGHT_COLUMN, None),
    ]
    assert codes(result) == ("ok", ["dropped_text", "filled_in"]) and false[:40] in result.warnings[0].message


def page_with_a_table():
    image = page()
    image.paste(255, (0, 390, *SIZE))
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            ImageDraw.Draw(image).text((60 + 170 * column, 420 + 46 * row), cell, 0, ImageFont.load_default(28))
    return image


def otsl(rows, place="<loc_28><loc_208><loc_420><loc_465>"):
    return f"<otsl>{place}{''.join(''.join(f'<fcel>{cell}' for cell in row) + '<nl>' for row in rows)}</otsl>"


@pytest.mark.parametrize("verify", [None, "ink"])
async def test_a_table_of_short_numbers_is_not_lost(read, verify):
    image, picture = page_with_a_table(), "<picture><loc_28><loc_208><loc_420><loc_465></picture>"
    assert codes(await read(verify, answer(LEFT_COLUMN, None, None, more=otsl(ROWS)), image=image)) == ("ok", [])
    for given in ("", otsl(ROWS[:2]), picture):
        result = await read(verify, answer(LEFT_COLUMN, None, None, more=given), otsl(ROWS), image=image)
        assert [cell_grid(block.cells) for block in result.blocks if block.cells] == [ROWS], given
        assert codes(result) == ("ok", ["filled_in"]), given


async def test_a_number_that_the_model_left_out_is_filled_in_or_flagged(read):
    result = await read(None, answer(LEFT_COLUMN, TOTAL.replace("1248.50 ", ""), RIGHT_COLUMN))
    assert (codes(result), result.blocks[1].text) == (("ok", ["filled_in"]), TOTAL)
    image, place = page(), "<loc_28><loc_225><loc_450><loc_246>"
    ImageDraw.Draw(image).text((60, 450), "Sent under order (48297)-B last week", 0, ImageFont.load_default(28))
    row = f"<text>{place}Sent under order ()-B last week</text>"
    result = await read(None, answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN, more=row), image=image)
    assert (codes(result), result.warnings[0].message) == (
        ("low_confidence", ["readings_differ"]),
        'The model left out "48297".',
    )


@pytest.fixture
async def read_typeset(reading, vllm, saved):
    async with reading(model_family="markdown") as read:

        async def read_source(source, reply):
            vllm.always = reply
            pdf = typst.compile(source.encode(), ignore_system_fonts=True, pdf_tags=False)
            return (await read_file(read.service, saved(pdf)))[0]

        yield read_source


@pytest.mark.parametrize("given", ["", "The balance moved by − € and the margin by 3 % in May.", UNRELATED[:60]])
async def test_what_is_filled_in_has_its_lone_signs_once(read_typeset, given):
    around = "The account was closed in March. {} No further payment is expected from the tenant."
    true = around.format("The balance moved by − 250 € and the margin by 3 % in May.")
    assert flat((await read_typeset(true, around.format(given))).text) == true


@pytest.mark.parametrize("given", ["", "- Thanks are due to all who helped us\n"], ids=["dropped", "invented"])
async def test_an_item_is_filled_in_at_its_place_in_the_list(read_typeset, given):
    items = ["Wheat made up most of the work", "Barley gained ground after a dry summer", "Both stones were dressed"]
    true = "".join(f"- {item}\n" for item in items)
    result = await read_typeset(true, f"- {items[0]}\n{given}- {items[2]}")
    assert [line[2:] for line in result.text.split("\n")] == items


@pytest.mark.parametrize("family", [None, "markdown"])
async def test_writing_that_neither_reader_read_stays_in_doubt(reading, vllm, family):
    lines = textwrap.wrap(LEFT_COLUMN, 48)
    async with reading(model_family=family) as read:
        for given, wanted in ((lines, ("ok", [])), (lines[:2] + lines[4:], ("low_confidence", ["unread_text"]))):
            vllm.always = (
                " ".join(given) if family else f"<text><loc_55><loc_110><loc_430><loc_340>{' '.join(given)}</text>"
            )
            assert codes(await read(smudged_page())) == wanted


async def test_a_models_word_is_sure_if_both_read_it_and_doubted_if_they_differ(read):
    result = await read(None, answer(LEFT_COLUMN.replace("wheel", "wheal"), TOTAL, RIGHT_COLUMN))
    assert [word for block in result.blocks for word in block.doubted_words()] == ["wheal"]
    assert min(word.confidence for word in result.blocks[1].words) > 0.99


async def test_a_crop_that_repeats_other_paragraphs_is_not_taken(read):
    image = page()
    image.paste(image.crop((0, 520, 1000, 760)).transpose(Image.FLIP_LEFT_RIGHT), (-150, 760))
    result = await read("ink", answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN), doctags(f"{TOTAL} {LEFT_COLUMN}"), image=image)
    assert result.status == "low_confidence" and [block.text for block in result.blocks] == [t for t, _ in PARAGRAPHS]


async def test_a_family_without_boxes_gets_them_by_default_and_ink_judges_its_amount(reading, vllm):
    vllm.script += [f"{LEFT_COLUMN}\n\n{TOTAL}\n\n{RIGHT_COLUMN}"] * 2 + [LEFT_COLUMN]
    async with reading(model_family="markdown") as read:
        assert (await read(page())).blocks[1].bbox == pytest.approx((60, 400, 575, 435), abs=15)
        assert codes(await read(page(), options=Options(verify="ink"))) == ("ok", [])
        assert codes(await read(page(), options=Options(verify="ink"))) == ("low_confidence", ["unread_text"])


async def test_full_is_the_default_and_a_field_overrides_that(vllm, tmp_path):
    vllm.always = answer(LEFT_COLUMN, TOTAL.replace("36", "38"), RIGHT_COLUMN)
    async with serving(tmp_path, vllm_url=[vllm.url]) as served:
        asked = [{"verify": "off"}, {"format": "md"}, {"format": "hocr", "verify": "ink"}, {"verify": "full"}]
        replies = [await served.post("/ocr", encoded(page()), **fields) for fields in asked]
        assert [reply.headers.get("X-OCR-Warnings") for reply in replies] == [None, "readings_differ"] * 2
        assert code_of(await served.post("/ocr", encoded(page()), verify="much")) == (422, "bad_field")


async def test_a_cut_off_answer_with_nothing_in_it_is_truncated_and_not_failed(read):
    result = await read("ink", ("length", "<otsl><ecel><ecel><nl><ecel>"))
    assert (result.status, result.error.code) == ("truncated", "output_truncated")


async def test_full_also_checks_a_page_that_the_model_asked_to_have_turned(reading, vllm, saved):
    front = "---\nis_rotation_valid: {}\nrotation_correction: {}\n---\n"
    text = f"{LEFT_COLUMN}\n\n{TOTAL.replace('36', '72')}\n\n{RIGHT_COLUMN}"
    vllm.script += [front.format(False, 180), front.format(True, 0) + text]
    async with reading(model_file=saved(b'grammar = "markdown"\nfront_matter = true', "m"), verify="full") as read:
        assert codes(await read(page())) == ("low_confidence", ["readings_differ"])


@pytest.mark.parametrize("breakdown", [crash, hang, fail])
async def test_a_second_reading_that_breaks_down_fails_no_page(reading, vllm, monkeypatch, breakdown):
    monkeypatch.setattr(engines, "read_page", partial(ignoring_its_arguments, breakdown))
    async with reading(page_timeout_seconds=5) as read_image:
        vllm.script.append(answer(LEFT_COLUMN, TOTAL, RIGHT_COLUMN))
        result = await read_image(page(), options=Options(verify="full"))
    assert codes(result) == ("ok", ["second_reading_failed"]) and TOTAL in result.text


def test_the_cores_that_the_check_would_take_are_told_only_when_answers_queue_for_it():
    load = CheckLoad(workers=2)
    load.recent += [PageCost(cpu=1, generating=4, held=0.5)] * 10
    assert load.note(seats=32) is None
    load.recent += [PageCost(cpu=1, generating=4, held=10)] * 10
    assert "2 worker(s) keep 8.0 seats busy, and 32 seats would take 8 cores" in load.note(seats=32)
    assert load.note(seats=8) is None


async def test_the_cpu_reads_while_the_model_generates(reading, vllm, monkeypatch, tmp_path):
    monkeypatch.setattr(engines, "read_page", partial(read_once, tmp_path, read_page))
    vllm.gate.clear()
    async with reading() as read:
        result = asyncio.create_task(read())
        await until(lambda: vllm.running and any(len(path.name) == 64 for path in tmp_path.iterdir()))
        vllm.gate.set()
        assert (await result).blocks[0].words


async def test_stats_and_a_runs_summary_say_when_the_check_leaves_seats_empty(vllm, tmp_path, saved):
    """The stand-in answers at once, so every answer waits for the one worker."""
    scans = saved(tiff_of([tagged_image(tag) for tag in range(12)]), "scans.tiff")
    flags = "--vllm-url", vllm.url, "--workers", 1, "--out", tmp_path / "out"
    assert "seats would take" in flat((await asyncio.to_thread(ocrmill, "ocr", scans, *flags)).stderr)
    async with serving(tmp_path / "data", vllm_url=[vllm.url], workers=1) as served:
        await served.post("/jobs", tiff_of([tagged_image(tag) for tag in range(200)]))

        async def says_so():
            return "seats would take" in (await served.http.get("/stats")).json()["bottleneck"]

        await until(says_so)
