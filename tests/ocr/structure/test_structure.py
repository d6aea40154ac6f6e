import pytest
from markdown_it import MarkdownIt

from ocrmill.ocr import Block, Line
from tests.support.results import exported, page_of


@pytest.mark.parametrize("text", ["claims@north-\nwest.example", "example.org/my-\naccount", "mary-\nann@example.org"])
def test_a_hyphen_in_an_address_survives_rejoining(text):
    assert exported("md", page_of(Block(text=text, lines=[Line(text="")]), engine="embedded")).strip() == text.replace(
        "\n", ""
    )


def items(*texts):
    return exported("md", page_of(*(Block(text=text, label="list_item") for text in texts))).strip().split("\n\n")


@pytest.mark.parametrize("amount", ["– 1,200.00 EUR", "– 40", "– €95", "– 5 °C at night", "– 12% a year", "– CHF 300"])
def test_a_minus_that_stands_apart_is_no_bullet(amount):
    assert items(amount) == [amount]
    assert items("– Rent", amount) == ["- Rent", amount]
    assert items(f"• Rent\n{amount}") == [f"- Rent\n- {amount}"]
    assert exported("md", page_of(Block(text=amount, label="heading"))).endswith(f"# {amount}\n")


@pytest.mark.parametrize("amount", ["– CHF 1’200.00", "– kr 500", "– 40 zł", "– .50"])
def test_an_amount_in_any_currency_keeps_its_minus_among_bullets(amount):
    assert items("– Rent", amount) == ["- Rent", amount]


def test_a_dash_before_a_count_is_a_bullet_among_others():
    assert items("– Flour", "– 3 eggs") == ["- Flour", "- 3 eggs"]
    assert items("– 40 points") == ["– 40 points"]


@pytest.mark.parametrize("label", ["text", "list_item", "heading", "code"])
def test_a_carriage_return_in_a_stored_text_starts_no_markup(label):
    markdown = exported("md", page_of(Block(text="Paid\r# in full\r\r    - twice", label=label)))
    assert "\r" not in markdown and "<h1>" not in MarkdownIt().render(markdown)
