"""A model is sent only the regions that need it. Its answers are scripted; the embedded engine is real."""

import re
import textwrap

import pytest
import typst

from ocrmill.app.examples import LEFT_COLUMN, RIGHT_COLUMN
from ocrmill.ocr import Block, Cell, Line, Notice, Options, Page, Word, cell_grid, table_text
from ocrmill.ocr.engines.vllm.regions import is_mostly_in_doubt, regions_in_doubt
from ocrmill.ocr.engines.vllm.regridding import regrid
from ocrmill.ocr.engines.vllm.word_voting import vote_on_words
from ocrmill.ocr.families.grammars.otsl import otsl_blocks
from ocrmill.ocr.image import corners, enclosing, set_outline
from ocrmill.ocr.text.lines import TextLine
from ocrmill.ocr.verify.word_scores import ModelScores
from tests.support.documents import SENTENCE, flat, page_image, prose_image, smudged_page
from tests.support.running import read_file
from tests.support.simulated_vllm import doctags, image_of
from tests.support.typeset import rows_at

pytestmark = pytest.mark.usefixtures("each_picture_is_read_once")

LATEX = "E = 1.25 m g h - 3 k t"
ROWS = [["Grain", "Sacks", "Price"], ["Rye", "36", "12.50"], ["Oats", "41", "9.75"]]


def formula(latex):
    return f"<formula><loc_0><loc_0><loc_500><loc_500>{latex}</formula>"


def prompt_of(request):
    return next(part["text"] for part in request["messages"][0]["content"] if "text" in part)


def codes(page):
    return [warning.code for warning in page.warnings]


@pytest.fixture
def paper(saved):
    cells = ", ".join(f"[{cell}]" for row in ROWS for cell in row)
    source = f"""#set math.equation(numbering: "(1)")
        {LEFT_COLUMN}\n$ {LATEX} $\n{SENTENCE}.\n#table(columns: 3, {cells})"""
    return saved(typst.compile(source.encode(), ignore_system_fonts=True, pdf_tags=False), "paper.pdf")


@pytest.fixture
async def read_paper(reading, vllm, paper):
    async with reading(engine="auto") as read:

        async def with_answers(*script, **request):
            vllm.script += script
            return (await read_file(read.service, paper, **request))[0]

        yield with_answers


async def test_a_born_digital_paper_keeps_its_text_and_gains_latex(read_paper, vllm, spans):
    plain = await read_paper(options=Options(recognize_math=False))
    assert vllm.received == 0 and not plain.warnings
    page = await read_paper(formula(LATEX), bulk=True)
    (request,) = vllm.requests
    assert (prompt_of(request), request["priority"]) == ("Convert formula to LaTeX.", 1)
    assert image_of(request).height < page.height / 10
    assert (page.engine, page.status, page.warnings) == ("text_layer", "ok", []) and page.tokens
    assert (page.blocks[1].text, page.blocks[1].engine) == (rf"$${LATEX} \tag{{1}}$$", "vllm")
    kept = [block.model_copy(update={"engine": None}) for block in page.blocks if block.engine == "text_layer"]
    assert kept == [plain.blocks[0], *plain.blocks[2:]]
    (sent,) = (span for span in spans.get_finished_spans() if span.name == "vllm_request")
    assert sent.attributes["piece"] == "formula" and sent.parent


@pytest.mark.parametrize(
    "reply", ["", 400, formula(r"\int_0^1 f(x) dx"), formula(f"{LATEX} + " * 9), doctags(LEFT_COLUMN)]
)
async def test_an_answer_that_is_not_the_formula_leaves_its_plain_text(read_paper, reply):
    page = await read_paper(reply)
    assert (page.blocks[1].formulas, page.blocks[1].engine, codes(page)) == ([], "text_layer", ["vllm_failed"])


@pytest.mark.parametrize("old, new", [("3", "8"), ("-", "+"), ("1.25", "12.5")])
async def test_a_formula_with_other_numbers_or_signs_than_its_pdf_is_flagged(read_paper, old, new):
    page = await read_paper(formula(LATEX.replace(old, new)))
    assert (page.status, codes(page)) == ("low_confidence", ["readings_differ"])


async def test_a_page_is_served_as_it_is_while_vllm_is_down(read_paper, vllm):
    await vllm.stop()
    page = await read_paper()
    assert LEFT_COLUMN in flat(page.text) and codes(page) == ["vllm_unavailable", "math_unavailable"]
    await vllm.start()


async def test_a_sure_scan_is_not_sent_unless_it_is_one_region_of_math(reading, vllm):
    async with reading(engine="auto") as read:
        assert ((await read(page_image(), options=Options(recognize_math=True))).engine, vllm.received) == (
            "embedded",
            0,
        )
        vllm.script.append(doctags(f"{SENTENCE} $x^2$"))
        page = await read(page_image(), options=Options(recognize_math=True, skip_text_detection=True))
        assert (page.engine, page.text) == ("vllm", f"{SENTENCE} $x^2$")
        vllm.always = ("loop", "<text>")
        page = await read(page_image(), options=Options(recognize_math=True, skip_text_detection=True))
        assert (page.text, codes(page), vllm.received) == (SENTENCE, ["vllm_failed", "math_unavailable"], 2)
        assert vllm.requests[-1]["max_tokens"] == 6 * len(SENTENCE) + 200


@pytest.mark.parametrize("verify", [None, "ink", "off"])
async def test_a_good_reading_stays_over_empty_cells_a_few_words_or_another_text(reading, vllm, verify):
    empty = "<otsl><loc_0><loc_0><loc_499><loc_480><ecel><ecel><nl><ecel><ecel><nl></otsl>"
    async with reading(engine="auto", escalate_below=1, verify=verify) as read:
        for vllm.always in (empty, doctags("The mill"), doctags(RIGHT_COLUMN)):
            vllm.requests.clear()
            assert flat((await read(prose_image())).text) == LEFT_COLUMN and vllm.requests


@pytest.mark.parametrize("turn", [0, 90, 180])
async def test_unread_writing_is_read_by_the_model_in_its_place_and_doubted(reading, vllm, turn):
    unread = " ".join(textwrap.wrap(LEFT_COLUMN, 48)[2:4])
    async with reading(engine="auto", escalate_below=0) as read:
        vllm.always = doctags(unread)
        page = await read(smudged_page().rotate(turn, expand=True))
    assert (page.status, flat(page.text)) == ("ok", LEFT_COLUMN)
    assert [(block.engine, block.doubted_words()) for block in page.blocks][:2] == [
        ("embedded", []),
        ("vllm", unread.split()),
    ]


async def test_unread_writing_stays_in_doubt_if_the_answer_is_a_copy_a_part_or_none(reading, vllm):
    lines = textwrap.wrap(LEFT_COLUMN, 48)
    async with reading(engine="auto", escalate_below=0) as read:
        for vllm.always in (400, *(doctags(" ".join(some)) for some in (lines[:2], lines[1:4], ["hundred years."]))):
            page = await read(smudged_page())
            assert (page.status, set(codes(page))) == ("low_confidence", {"unread_text", "vllm_failed"}), vllm.always


@pytest.mark.parametrize(
    "family, prompt, table",
    [
        ("paddleocr-vl", "OCR:", "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in ROWS)),
        ("glm-ocr", "Text Recognition:", f"<table>{''.join('<tr><td>' + '<td>'.join(row) for row in ROWS)}</table>"),
    ],
    ids=["paddleocr-vl", "glm-ocr"],
)
async def test_a_two_stage_model_reads_each_region_with_the_prompt_for_its_kind(
    reading, vllm, paper, family, prompt, table
):
    others = {"Table Recognition:": table, "Formula Recognition:": LATEX}
    texts = {True: LEFT_COLUMN, False: SENTENCE.replace("tons", "tans")}
    vllm.answer_for = lambda request: others.get(prompt_of(request)) or texts[image_of(request).width > 1000]
    async with reading(model_family=family, text_layer="never") as read:
        (page,) = await read_file(read.service, paper)
    assert sorted(map(prompt_of, vllm.requests)) == sorted([prompt, prompt, *others])
    assert (page.engine, page.status, page.blocks[0].text) == ("vllm", "ok", LEFT_COLUMN)
    assert LATEX in page.blocks[1].formulas[0] and cell_grid(page.blocks[3].cells) == ROWS
    assert page.blocks[2].doubted_words() == ["tans"]


def guessed_table():
    """The embedded engine took the last two columns for one."""
    set_cells = rows_at(ROWS, (100, 300, 360))
    made = []
    for line in (
        TextLine(words)
        for a, b, c in zip(*[iter(set_cells)] * 3, strict=True)
        for words in (a.words, b.words + c.words)
    ):
        words = [Word(text=word.text, confidence=1) for word in line.words]
        for word, own in zip(words, line.words, strict=True):
            set_outline(word, corners(own.rect))
        made.append(
            Line(text=" ".join(word.text for word in words), words=words, bbox=enclosing([w.bbox for w in words]))
        )
    cells = [Cell(text=line.text, row=index // 2, column=index % 2) for index, line in enumerate(made)]
    return Block(label="table", text=table_text(cells), cells=cells, lines=made)


@pytest.mark.parametrize(
    "rows, is_taken",
    [
        (ROWS, True),
        ([ROWS[0], ["Rye", "38", "1250"], ROWS[2]], True),
        (ROWS[:2], False),
        ([*ROWS, ["Barley", "7", "3.10"]], False),
        ([ROWS[0], ROWS[1] + ROWS[2]], False),
        ([ROWS[0], ["Rye", "12.50", "36"], ROWS[2]], False),
        ([ROWS[0], ["Rye", "", "36"], ROWS[2]], False),
    ],
    ids=["right", "misread", "short", "invented", "two rows as one", "swapped", "shifted"],
)
def test_a_guessed_table_takes_the_models_grid_and_keeps_its_own_words(rows, is_taken):
    table, otsl = guessed_table(), "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in rows)
    before, page = cell_grid(table.cells), Page(number=1, status="ok", engine="embedded", width=1000, height=1400)
    assert regrid(table, otsl_blocks(otsl)[1], page) == is_taken
    assert cell_grid(table.cells) == (ROWS if is_taken else before)
    assert [line.text for line in table.lines] == [cell.text for cell in table.cells]


def block_of(*lines, top=0, **fields):
    """A word that is marked as in "mi11?0.4" has that confidence."""
    made = []
    for row, text in enumerate(lines):
        box = (0, top + 20 * row, 500, top + 20 * row + 18)
        parts = (word.partition("?") for word in text.split())
        words = [Word(text=word, confidence=float(score or 0.999), bbox=box) for word, _, score in parts]
        made.append(Line(text=re.sub(r"\?\S+", "", text), words=words, bbox=box, confidence=0.99))
    text, box = "\n".join(line.text for line in made), (0, top, 500, top + 20 * len(lines))
    return Block(text=text, lines=made, bbox=box, confidence=0.99, **fields)


def page_of(*blocks, warnings=()):
    status = "low_confidence" if warnings else "ok"
    page = Page(number=1, status=status, engine="embedded", confidence=0.9, warnings=list(warnings))
    page.set_blocks(list(blocks))
    return page


def test_only_the_lines_in_doubt_are_sent_and_the_page_only_if_most_of_it_is():
    doubted = block_of(SENTENCE, "The mi11?0.4 stands", "by the rlver?0.7", SENTENCE, "a stray ,?0.2 mark")
    page = page_of(doubted, sure := block_of("The end", top=200))
    (region,) = regions = regions_in_doubt(page, 0.95, wants_math=True)
    assert region.lines == doubted.lines[1:3] and not is_mostly_in_doubt(page, regions)
    for block, is_most in ((doubted, True), (sure, False)):
        page = page_of(doubted, sure, warnings=[Notice(code="unread_text", message="", bbox=block.bbox)])
        assert is_mostly_in_doubt(page, regions_in_doubt(page, 0.95, wants_math=True)) == is_most


@pytest.mark.parametrize(
    "line, reply, text, doubted",
    [
        ("The mi11?0.3 ground 12 tons", "The mill ground 13 tons", "The mill ground 12 tons", []),
        ("The mill?0.7 ground 12 tons", "The mill ground 12 tons", "The mill ground 12 tons", []),
        ("The mill ground 12?0.84 tons", "The mill ground 17 tons", "The mill ground 12 tons", ["12"]),
        ("The mi11?0.4 ground 12 tons", "A fair was held today", "The mi11 ground 12 tons", ["mi11"]),
        ("The total is 1,250.00 USO?0.3", "The total is USD", "The total is 1,250.00 USO", ["USO"]),
    ],
    ids=["the likelier", "both agree", "too close", "another text", "a sure word is lacking"],
)
def test_a_doubted_word_is_settled_by_both_readings_and_a_sure_one_stays(line, reply, text, doubted):
    block = block_of(line)
    vote_on_words(block, block.lines, reply, ModelScores())
    assert (block.text, block.doubted_words()) == (text, doubted)
