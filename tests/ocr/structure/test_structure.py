import pytest

from ocrmill.ocr import Block, Line
from tests.support.results import exported, page_of


def test_markdown_drops_from_the_margins_only_what_repeats():
    def page(number, footer):
        header = Block(text=f"The Millers Journal {number}", label="page_header")
        return page_of(header, Block(text="Body"), Block(text=footer, label="page_footer"), number=number)

    markdown = exported("md", page(1, "Amount due: 319.20"), page(2, "Amount due: 41.00"))
    assert markdown.split("\n\n") == ["Body", "Amount due: 319.20", "Body", "Amount due: 41.00\n"]


@pytest.mark.parametrize("text", ["claims@north-\nwest.example", "example.org/my-\naccount", "mary-\nann@example.org"])
def test_a_hyphen_in_an_address_survives_rejoining(text):
    assert exported("md", page_of(Block(text=text, lines=[Line(text="")]), engine="embedded")).strip() == text.replace(
        "\n", ""
    )


@pytest.mark.parametrize(
    "footers, is_kept",
    [
        (["Amount due: EUR 950", "Amount due: EUR 310", "Amount due: EUR 75"], True),
        (["Amount due: EUR 950"] * 3, True),
        (["Sacks left 40", "Sacks left 25", "Sacks left 31"], True),
        (["Balance: 1,250.00"] * 3, True),
        (["Amount due: kr 950"] * 3, True),
        (["Invoice 4711", "Invoice 4712", "Invoice 4713"], True),
        (["Printed 12.03.2021"] * 3, False),
        (["Page: 1", "Page: 2", "Page: 3"], False),
        (["950", "310", "75"], True),
        (["Mill report 17", "Mill report 18", "Mill report 19"], False),
        (["Page 1 of 3", "Page 2 of 3", "Page 3 of 3"], False),
        (["12", "14", "16"], False),
    ],
)
def test_a_page_number_counts_up_with_the_pages(footers, is_kept):
    pages = [
        page_of(Block(text="Body"), Block(text=footer, label="page_footer"), number=number)
        for number, footer in enumerate(footers, 1)
    ]
    markdown = exported("md", *pages)
    assert [footer in markdown for footer in footers] == [is_kept] * 3
