import numpy as np
import pikepdf
import pytest

from tests.support.documents import SENTENCE, add_page, pdf_bytes, show_text

WIDTH, HEIGHT, Y, SCALE = 400, 150, 80, 200 / 72


@pytest.mark.parametrize("text_layer", [True, False])
@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_a_baseline_is_where_the_text_was_set_despite_descenders_and_underlines(read, text_layer, rotate):
    underline = f"20 {Y - 3} 250 0.7 re f "
    add_page(
        pdf := pikepdf.new(),
        show_text(SENTENCE, 20, Y) + underline + show_text("Spring supply", 20, Y - 40),
        (WIDTH, HEIGHT),
    )
    pdf.pages[0].Rotate = rotate
    lines = [line for block in read(pdf_bytes(pdf), text_layer=text_layer).blocks for line in block.lines]
    for line, y in zip(lines, (Y, Y - 40), strict=True):
        x, shown_y = np.divide(line.baseline, SCALE).T
        along, up = {0: (x, HEIGHT - shown_y), 90: (shown_y, x), 180: (WIDTH - x, shown_y)}[rotate]
        assert up == pytest.approx([y, y], abs=0.3 if text_layer else 1)
        assert along[0] == pytest.approx(20, abs=4) and along[1] > 50


def test_a_result_without_boxes_has_no_baselines(read):
    add_page(pdf := pikepdf.new(), show_text(SENTENCE))
    page = read(pdf_bytes(pdf))
    assert "baseline" in page.model_dump_json()
    page.drop_boxes()
    assert "baseline" not in page.model_dump_json()
