"""The network's mistakes do little harm. Here its answers are given."""

from dataclasses import replace

import numpy as np
import pytest

from ocrmill.ocr.assemble.blocks import assemble
from ocrmill.ocr.regions.model import groups
from ocrmill.ocr.regions.model.graph import ACROSS
from ocrmill.ocr.regions.model.network import LABELS, Prediction
from ocrmill.ocr.regions.page import find_regions
from ocrmill.ocr.text.lines import PageText
from ocrmill.ocr.verify.layout_check import guesses_in
from tests.support.typeset import FRAME, lay_out, rows_at, set_line


@pytest.fixture
def network_says(monkeypatch):
    """Each line is a region of its own, in one column with those above and below it."""

    def say(across):
        def predict(graph):
            labels, same_column = np.zeros((len(graph.nodes), len(LABELS))), np.full(graph.links.shape, 5.0)
            same_column[:, ACROSS] = across
            return Prediction(labels, np.full(graph.links.shape, -5.0), same_column)

        monkeypatch.setattr(groups, "predict", predict)

    return say


def two_columns():
    return rows_at([[f"left {name} side", f"right {name} side"] for name in ("upper", "lower")], (100, 500))


def test_a_title_that_is_linked_to_both_columns_does_not_mix_them(network_says):
    network_says(across=-1.6)
    title = set_line("a title that runs over both of the columns that stand under it on the page", 100, 250)
    texts = [block.text[:10] for block in lay_out([*two_columns(), title], FRAME)]
    assert texts == ["a title th", "left upper", "left lower", "right uppe", "right lowe"]


def test_amounts_stay_in_their_rows(network_says):
    network_says(across=-5)
    rows = [["Rye bread", "3.20"], ["Butter", "2.45"], ["Tomatoes", "1.99"]]
    assert [block.text for block in lay_out(rows_at(rows, (100, 800)), FRAME)] == [" ".join(row) for row in rows]


@pytest.mark.parametrize(("across", "codes"), [(-0.5, ["order_guessed"]), (0.5, ["order_guessed"]), (-5, []), (5, [])])
def test_an_order_that_could_go_either_way_is_warned_of(network_says, across, codes):
    network_says(across)
    lines = rows_at([["left side", "middle part", "right side"]], (100, 400, 700))
    notices = list(guesses_in(find_regions(PageText(lines, FRAME))))
    assert [notice.code for notice in notices] == codes
    assert all(notice.bbox[0] <= 400 < notice.bbox[2] for notice in notices)


def test_a_grid_that_is_a_guess_is_warned_of_with_its_box():
    rows = [["Grain", "Tons", "Price"], *([name, "12", "7.50"] for name in ("Rye", "Oats", "Wheat"))]
    layout = find_regions(PageText(rows_at(rows, (60, 400, 600)), FRAME))
    assert not list(guesses_in(layout))
    layout.body[0].table.is_guess = True
    assert [(each.code, each.bbox) for each in guesses_in(layout)] == [("table_guessed", (60, 300, 645, 398))]


@pytest.mark.parametrize("change", [{"angle": 0.02}, {"angle": np.pi / 2}, {"is_mirrored": True}])
def test_a_guessed_table_is_warned_of_where_its_block_is_on_a_turned_or_mirrored_page(change):
    rows = [["Grain", "Tons", "Price"], *([name, "12", "7.50"] for name in ("Rye", "Oats", "Wheat"))]
    layout = find_regions(PageText(rows_at(rows, (60, 400, 600)), FRAME))._replace(frame=replace(FRAME, **change))
    layout.body[0].table.is_guess = layout.body[0].is_guess = True
    (table,) = assemble(layout)
    assert [each.bbox for each in guesses_in(layout)] == [table.bbox, table.bbox]


def test_a_grid_of_thousands_of_letters_is_one_table():
    rows = [[chr(97 + (row * 7 + column * 3) % 26) for column in range(45)] for row in range(50)]
    (table,) = lay_out(rows_at(rows, range(20, 990, 22), 20, 26, size=10), FRAME)
    assert len(table.cells) == 45 * 50


def test_a_table_takes_in_the_names_of_its_rows(monkeypatch):
    rows = [["Grain", "Tons", "Price"], *([name, "12", "7.50"] for name in ("Rye", "Oats", "Wheat", "Spelt"))]
    lines, predict = rows_at(rows, (60, 400, 600)), groups.predict

    def without_names(graph):
        prediction, names = predict(graph), [9, 12]
        prediction.labels[names, LABELS.index("text")] = 50
        prediction.same_region[names] = prediction.same_region[np.isin(graph.links, names)] = -50
        return prediction

    monkeypatch.setattr(groups, "predict", without_names)
    assert [block.text for block in lay_out(lines, FRAME)] == ["\n".join(map("\t".join, rows))]


def test_prose_is_not_read_across_a_clear_gutter(network_says):
    network_says(across=5)
    rows = [[f"left words of row {row}", f"right words of row {row}"] for row in range(6)]
    assert [block.text for block in lay_out(rows_at(rows, (100, 280)), FRAME)] == [*np.transpose(rows).flat]
