import pytest

from ocrmill.ocr import Block, Line
from tests.support.results import exported, page_of


def test_markdown_drops_from_the_margins_only_what_repeats():
    def page(number, footer):
        header = Block(text=f"The Millers Journal {number}", label="page_header")
        return page_of(header, Block(text="Body"), Block(text=footer, label="page_footer"))

    markdown = exported("md", page(1, "Amount due: 319.20"), page(2, "Amount due: 41.00"))
    assert markdown.split("\n\n") == ["Body", "Amount due: 319.20", "Body", "Amount due: 41.00\n"]


@pytest.mark.parametrize("text", ["claims@north-\nwest.example", "example.org/my-\naccount", "mary-\nann@example.org"])
def test_a_hyphen_in_an_address_survives_rejoining(text):
    assert exported("md", page_of(Block(text=text, lines=[Line(text="")]))).strip() == text.replace("\n", "")
