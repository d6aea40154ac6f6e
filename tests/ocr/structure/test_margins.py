"""Markdown leaves out only the numbers that count pages or lines, and the repeats of a margin that it has."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocrmill.ocr import Block, Cell, Line, Word, table_text
from tests.support.results import exported, page_of


def margin(text, label="page_footer", top=380, left=10):
    """A tab stands for a wide gap, such as sets a page's number off from a running title."""
    words, start = [], left
    for gap, word in re.findall(r"(\t?)(\S+)", text):
        left += 200 if gap else 4
        words.append(Word(text=word, bbox=(left, top, left := left + 7 * len(word), top + 12)))
    text, box = text.replace("\t", " "), (start, top, left, top + 12)
    return Block(text=text, label=label, bbox=box, lines=[Line(text=text, bbox=box, words=words)])


def document(*contents):
    return [page_of(*blocks, number=number, engine="text_layer") for number, blocks in enumerate(contents, 1)]


def pages_that_keep(footers):
    markdown = exported("md", *document(*([Block(text="Body."), margin(footer)] for footer in footers)))
    return [number for number, page in enumerate(markdown.split("Body.")[1:], 1) if page.strip()]


@pytest.mark.parametrize(
    "footers, kept",
    [
        (["Patient: Jane Roe"] * 3, [1]),
        (["IBAN DE02 1203 0000 0000 2020 51"] * 2, [1]),
        (["Jane Roe", "Jane Roe", "Max Muster", "Max Muster", "Jane Roe"], [1, 3, 5]),
        (["Jane Roe", "Max Muster", "Jane Roe"], [1, 2, 3]),
        (["Jane Roe", "Max Muster", "Jane Roe", "Ann Poe", "Jane Roe"], [1, 2, 3, 4, 5]),
        (["Voucher | 4711", "Voucher | 4712", "Voucher | 4713"], [1, 2, 3]),
        (["Patient Alpha", "Patient Beta"] * 3, [1, 2, 3, 4, 5, 6]),
        (["Jane Roe | 1", "Max Muster | 2", "Jane Roe | 3", "Max Muster | 4"], [1, 2, 3, 4]),
        (["Jane Roe", "Max Muster"] * 4, [1, 2, 3, 4, 5, 6, 7, 8]),
        (["Chapter 1", "Chapter 2", "Chapter 3"], [1, 2, 3]),
        (["Amount due: EUR 950", "Amount due: EUR 310", "Amount due: EUR 75"], [1, 2, 3]),
        (["Balance: 1,250.00"] * 3, [1, 2, 3]),
        (["Amount due: kr 950"] * 3, [1, 2, 3]),
        (["Sacks left 40", "Sacks left 25", "Sacks left 31"], [1, 2, 3]),
        (["Invoice\t4711", "Invoice\t4712", "Invoice\t4713"], [1, 2, 3]),
        (["3 May 2024", "4 May 2024", "5 May 2024"], [1, 2, 3]),
        (["2023", "2024", "2025"], [1, 2, 3]),
        (["2024"] * 3, [1]),
        (["950", "310", "75"], [1, 2, 3]),
        (["15%", "16%", "17%"], [1, 2, 3]),
        (["15"], [1]),
        (["CIVIL"], [1]),
        (["12\n40\n7\n3"], [1]),
        (["Mill report\t17", "Mill report\t18", "Mill report\t19"], [1]),
        (["Report, page 1 of 3, draft", "Report, page 2 of 3, draft", "Report, page 3 of 3, draft"], [1]),
        (["Page: 1", "Page: 2", "Page: 3"], []),
        (["Page 1 of 3", "Page 2 of 3", "Page 3 of 3"], []),
        (["12", "14", "16"], []),
        (["viii", "ix", "x"], []),
        (["- 1 -"], []),
        (["5\n10\n15\n20"], []),
    ],
)
def test_a_margin_is_kept_where_it_first_stands_and_wherever_it_changes(footers, kept):
    assert pages_that_keep(footers) == kept


@pytest.mark.parametrize("sign", ["mirrored headers", "mirrored numbers", "sentences that run on"])
def test_a_books_alternating_headers_are_kept_once(sign):
    width, contents = page_of().width, []
    for number in range(1, 9):
        outer = int(width * (0.8 if number % 2 else 0.05))
        left = outer if sign == "mirrored headers" else width // 2 - 30
        header = margin(["The Mills", "Harvest"][number % 2], "page_header", 5, left)
        body = Block(text="and so it went on" if sign == "sentences that run on" else "Body.")
        contents.append([header, body, margin(str(number), left=outer if sign == "mirrored numbers" else width // 2)])
    markdown = exported("md", *document(*contents))
    assert markdown.count("The Mills") == markdown.count("Harvest") == 1


def test_a_number_that_counts_up_beside_the_pages_own_is_kept():
    contents = ([margin(str(room), "page_header", 5), Block(text="Body."), margin("Page 1 of 1")] for room in (7, 8, 9))
    assert re.findall(r"\d", exported("md", *document(*contents)).replace("Page 1 of 1", "")) == ["7", "8", "9"]


def table(tons):
    rows = [["Grain", "Tons"], ["Rye", tons]]
    cells = [Cell(text=text, row=r, column=c, header=not r) for r, row in enumerate(rows) for c, text in enumerate(row)]
    return Block(text=table_text(cells), label="table", cells=cells)


@pytest.mark.parametrize("headers, tables", [(["", "Mills", "Mills"], 1), (["Roe", "Roe", "Muster", "Muster"], 2)])
def test_a_header_ends_a_table_only_if_it_takes_the_place_of_another(headers, tables):
    contents = [[*[margin(text, "page_header", 5)] * bool(text), table(str(n))] for n, text in enumerate(headers)]
    assert exported("md", *document(*contents)).count("| --- |") == tables


MARGINS = ["", "Jane Roe", "Max Muster", "Policy 77-1043", "15%", "CIVIL", "2024", "– 1,200.00 EUR", "Day {}", "900"]
BODIES = ["– 1,200.00 EUR", "- 40 points", "• Rye", "7. Oats", "Paid\r# in full", "CIVIL", "2024", "1\n2\n3\n4"]
LABELS = ["text", "heading", "list_item", "footnote", "caption", "figure", "code"]


def words_of(text):
    """A sign counts as a word if a number follows it."""
    return Counter(re.findall(r"[-–](?= \d)|\w+", text))


@given(
    st.lists(
        st.tuples(
            st.sampled_from(MARGINS),
            st.booleans(),
            st.lists(st.tuples(st.sampled_from(BODIES), st.sampled_from(LABELS)), max_size=3),
            st.sampled_from(MARGINS),
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(["", "{}", "Page {} of 9"]),
    st.integers(0, 40),
)
def test_each_word_of_a_result_is_in_its_markdown(drawn, numbering, lead):
    contents, needed, there = [], [], set()
    for number, (header, is_labelled, body, footer) in enumerate(drawn, 1):
        header, footer = header.format(number), footer.format(number)
        own = [Block(text=text, label=label) for text, label in [(f"Start{number}.", "text"), *body]]
        page_number = numbering.format(number + lead)
        above = [margin(header, "page_header" if is_labelled else "text", 5)] * bool(header)
        contents.append([*above, *own, *(margin(text) for text in (footer, page_number) if text)])
        # A margin may go only if one of the two pages before had it. A lone page's number counts nothing.
        recent = {text for texts in drawn[max(0, number - 3) : number - 1] for text in (texts[0], texts[3])}
        margins = [text for text in (header, footer) if not (text in recent and text in there)]
        needed += [*(block.text for block in own), *margins, *[page_number] * bool(lead and len(drawn) == 1)]
        there |= {header, footer}
    pages = document(*contents)
    markdown = exported("md", *pages)
    in_chunks = "\n\n".join(json.loads(line)["text"] for line in exported("chunks", *pages).splitlines())
    for text in (markdown, in_chunks):
        shown = re.sub(r"<[^>]*>", " ", re.sub(r'<ol start="(\d+)">', r"\1 ", MarkdownIt().render(text)))
        lost = words_of(" \n".join(needed)) - words_of(shown)
        lost.pop("7", None)  # A viewer numbers a list's later items by itself.
        assert not lost and text.count("7.") + text.count("7\\.") >= needed.count("7. Oats")
