"""What only the whole document can tell."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocrmill.ocr import Block, Cell, Document, Font, Line, table_text
from ocrmill.ocr.structure.document import Structure
from tests.support.results import exported, page_of

OPEN_END = "The wheel went round for as long as there\nwas water in the"


def block(text, label="text", left=100, **fields):
    box = (left, 100, 700, 300)
    return Block(
        text=text, label=label, bbox=box, lines=[Line(text=line, bbox=box) for line in text.split("\n")], **fields
    )


def heading(text, size=20, **font):
    return block(text, "heading", font=Font(size=size, **font))


def table(*rows, has_header=True):
    cells = [
        Cell(text=text, row=r, column=c, header=has_header and not r)
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
    ]
    return Block(text=table_text(cells), label="table", cells=cells)


def pages(*contents):
    return [page_of(*blocks, number=number, engine="text_layer") for number, blocks in enumerate(contents, 1)]


def levels(*contents):
    return [block.level for page in Structure(pages(*contents)) for block in page.blocks]


def chunks(*contents, **options):
    return [json.loads(line) for line in exported("chunks", *pages(*contents), **options).split("\n")[:-1]]


def test_levels_follow_size_and_weight_over_all_pages():
    first = [heading("Report", 40), heading("Grain", 28), heading("Rye", bold=True)]
    assert levels(first, [heading("Oats", bold=True)], [heading("Flour", 28), heading("Fine", bold=True)]) == [
        1,
        2,
        3,
        3,
        2,
        3,
    ]


def test_numbers_outrank_looks_and_an_unnumbered_heading_joins_its_like():
    texts = ["PART I", "1 Grain", "1.1 Rye", "1.1.1 Seed", "2 Flour", "References"]
    assert levels([], [heading(text, bold=text != "PART I") for text in texts]) == [2, 3, 4, 5, 3, 3]


def test_authors_are_no_headings():
    front = [
        heading("On Mills", 40),
        heading("Ada Miller¹, Jon Baker²", 24),
        heading("Abstract", 24),
        block("word " * 60),
    ]
    assert levels(front) == [1, None, 2, None]


def test_lists_keep_their_depth_and_markers_also_over_a_page():
    first = [block("1. Grain", "list_item"), block("a) Rye", "list_item", 130), block("• Seed", "list_item", 160)]
    markdown = exported(
        "md", *pages(first, [block("b) Oats", "list_item", 90), block("2. Flour", "list_item", 60)]), page_markers=True
    )
    tokens = MarkdownIt().parse(markdown)
    items = [(token.content.replace("\\", ""), token.level // 2) for token in tokens if token.type == "inline"]
    assert items == [("Grain", 1), ("a) Rye", 2), ("Seed", 3), ("b) Oats", 2), ("Flour", 1)]


def test_a_footnote_and_a_caption_wait_for_the_end_of_the_paragraph():
    contents = [block(OPEN_END), block("¹ A note.", "footnote")], [block("Figure 1", "caption"), block("river.")]
    assert exported("md", *pages(*contents), page_markers=True).split("\n\n") == [
        "<!-- page 1 -->",
        "The wheel went round for as long as there was water in the <!-- page 2 --> river.",
        "¹ A note.",
        "Figure 1\n",
    ]


def test_a_paragraph_does_not_run_on_over_pages_that_were_left_out():
    first, _, third = pages([block(OPEN_END)], [], [block("river.")])
    assert len(exported("md", first, third).split("\n\n")) == 2


@pytest.mark.parametrize("repeated", [[], [["Grain", "Tons"]]])
def test_a_table_over_pages_is_one_with_its_header_once(repeated):
    contents = (
        [table(["Grain", "Tons"], ["Rye", "1"]), block("¹ A note.", "footnote")],
        [table(*repeated, ["Oats", "2"], ["Spelt", "3"])],
    )
    assert (
        exported("md", *pages(*contents))
        == "| Grain | Tons |\n| --- | --- |\n| Rye | 1 |\n| Oats | 2 |\n| Spelt | 3 |\n\n¹ A note.\n"
    )
    sequel = Document.model_validate_json(exported("json", *pages(*contents))).pages[1].blocks[0]
    assert sequel.continues and sequel.cells[0].header == bool(repeated)


def test_a_table_with_another_header_is_another_table():
    contents = [table(["Grain", "Tons"], ["Rye", "1"])], [table(["Mill", "Age"], ["North", "90"])]
    assert exported("md", *pages(*contents)).count("| --- |") == 2


@pytest.mark.parametrize(
    ("broken", "elsewhere", "whole"),
    [
        ("self-\nemployed", "", "self-employed"),
        ("twenty-\nfive", "", "twenty-five"),
        ("negoti-\nation", "", "negotiation"),
        ("self-\nish", "", "selfish"),
        ("mill-\nrace", "The mill-race.", "mill-race"),
        ("mill-\nrace", "The millrace.", "millrace"),
    ],
)
def test_a_compound_keeps_its_own_hyphen(broken, elsewhere, whole):
    assert exported("md", *pages([block(broken)], [block(elsewhere)])).split()[0] == whole


def test_chunks_follow_the_headings_and_carry_their_places():
    contents = (
        [heading("Report", 40), heading("Grain", 28), block(OPEN_END)],
        [block("river."), heading("Flour", 28), block("Fine.")],
    )
    first, second = chunks(*contents, chunk_size=200)
    assert (first["headings"], first["pages"], second["headings"]) == (["Report", "Grain"], [1, 2], ["Report", "Flour"])
    assert second == {
        "id": second["id"],
        "file": "scan.png",
        "text": "## Flour\n\nFine.",
        "headings": ["Report", "Flour"],
        "pages": [2],
        "boxes": [{"page": 2, "bbox": [100, 100, 700, 300]}],
    }


def test_a_chunk_keeps_its_id_when_others_change_and_shares_it_with_none():
    def ids(*texts, name="a.pdf"):
        sections = [part for text in texts for part in (heading("Grain"), block(text))]
        return [json.loads(line)["id"] for line in exported("chunks", *pages(sections), name=name).splitlines()]

    rye, oats, rye_again = ids("Rye.", "Oats.", "Rye.")
    assert len({rye, oats, rye_again, *ids("Rye.", name="b.pdf")}) == 4
    assert ids("Barley.", "Spelt.", "Oats.", "Rye.")[2:] == [oats, rye]
    assert rye == "9f2aa16c-315e-53b9-8e29-4625eb7b98f3"  # Indexes hold it, so no release may change it.


def test_tiny_sections_under_one_heading_are_joined():
    long = "The wheel went round. " * 20
    first, second, third, fourth = chunks(
        [heading("Report", 40), heading("Grain", 28), heading("Rye"), block("Good."), heading("Oats"), block("Poor.")],
        [heading("Spelt"), block("Fair."), heading("Barley"), block(long), heading("Hops"), block("None.")],
        [heading("Flour", 28), block("Fine.")],
    )
    assert first["text"].endswith("### Rye\n\nGood.\n\n### Oats\n\nPoor.\n\n### Spelt\n\nFair.")
    assert (first["headings"], first["pages"]) == (["Report", "Grain"], [1, 2])
    assert [chunk["headings"][-1] for chunk in (second, third, fourth)] == ["Barley", "Hops", "Flour"]


def test_joined_sections_fit_the_size_and_no_heading_is_parted_from_its_text():
    tiny = [part for n in range(40) for part in (heading(f"Lot {'x' * (n % 3 + 1)}"), block("Rye."))]
    found = chunks([heading("Mill", 40), *tiny, heading("End"), block("Word " * 58 + "end.")], chunk_size=300)
    assert 3 < len(found) < 8 and all(len(chunk["text"]) <= 300 for chunk in found)
    assert [chunk["text"].count("Rye.") for chunk in found if "## End" in chunk["text"]] == [0]


def test_a_chunk_cuts_no_sentence_and_repeats_a_table_s_header():
    sentence, rows = "Dr. Miller ground 2.5 tons of rye in one day.", [[f"Lot {n}", str(n)] for n in range(20)]
    assert {chunk["text"] for chunk in chunks([block(" ".join([sentence] * 6))], chunk_size=100)} == {
        f"{sentence} {sentence}"
    }
    texts = [chunk["text"] for chunk in chunks([table(["Lot", "Tons"], *rows[:9])], [table(*rows[9:])], chunk_size=100)]
    assert len(texts) > 3 and all(
        text.startswith("| Lot | Tons |\n| --- | --- |\n| Lot ") and len(text) <= 100 for text in texts
    )
    assert [line for text in texts for line in text.split("\n")[2:]] == [f"| {name} | {tons} |" for name, tons in rows]


def test_a_chunk_never_ends_inside_what_is_struck_out():
    struck = "~~The rent is ten pounds. It is due *weekly*.~~"
    passage = block(f"The mill is let for a year. {struck} The rent is free.", struck=[struck])
    assert [chunk["text"] for chunk in chunks([passage], chunk_size=55)] == [
        "The mill is let for a year.",
        "~~The rent is ten pounds. It is due \\*weekly\\*.~~ The",
        "rent is free.",
    ]


KINDS = [
    "open",
    "runs on",
    "closed",
    "heading",
    "item",
    "inner item",
    "footnote",
    "caption",
    "figure",
    "code",
    "table",
    "rows",
]


@given(
    st.lists(st.lists(st.sampled_from(KINDS), max_size=5), min_size=1, max_size=6),
    st.booleans(),
    st.sampled_from([60, 2000]),
)
def test_structure_loses_and_doubles_no_word(kinds, page_markers, chunk_size):
    words = []

    def some(count):
        words.extend(f"w{len(words)}x" for _ in range(count))
        return " ".join(words[-count:])

    make = {
        "open": lambda: block(f"A {some(6)}\n{some(6)}"),
        "runs on": lambda: block(f"{some(3)}\n{some(2)}"),
        "closed": lambda: block(f"A {some(3)}."),
        "heading": lambda: heading(some(2)),
        "item": lambda: block(f"• {some(5)}\n{some(4)}", "list_item"),
        "inner item": lambda: block(f"1. {some(2)}", "list_item", 140),
        "table": lambda: table([some(1), some(1)], [some(1), "7"]),
        "rows": lambda: table([some(1), "7"], [some(1), "7"], has_header=False),
    }
    contents = [
        [block("Mill", "page_header"), *(make.get(kind, lambda kind=kind: block(some(3), kind))() for kind in page)]
        for page in kinds
    ]
    markdown = exported("md", *pages(*contents), page_markers=page_markers)
    shown = MarkdownIt("gfm-like", {"linkify": False}).render(markdown)
    assert Counter(re.findall(r"w\d+x", shown)) == Counter(words) and "&lt;" not in shown and "|" not in shown
    assert sorted(map(int, re.findall(r"<!-- page (\d) -->", shown))) == list(range(1, len(kinds) + 1)) * page_markers
    in_chunks = Counter(
        re.findall(r"w\d+x", " ".join(chunk["text"] for chunk in chunks(*contents, chunk_size=chunk_size)))
    )
    headers = {
        word for page in contents for each in page for cell in each.cells if not cell.row for word in [cell.text]
    }
    assert in_chunks.keys() == set(words) and {word for word, count in in_chunks.items() if count > 1} <= headers
    again = Document.model_validate_json(exported("json", *pages(*contents))).pages
    assert exported("md", *again, page_markers=page_markers) == markdown


def test_another_account_s_table_is_another_table():
    contents = [[block(f"Account no: {n}", "page_header"), table(["Day", "Paid"], ["May", "1"])] for n in (1111, 9876)]
    assert exported("md", *pages(*contents)).count("| --- |") == 2


def test_a_first_row_of_values_is_never_dropped_as_a_repeated_header():
    contents = [[table(["Quantity", "12"], ["Price", price], has_header=False)] for price in "57"]
    assert exported("md", *pages(*contents)).count("Quantity") == 2


def test_a_logo_on_each_page_stands_once_and_ends_no_table():
    logo = Block(text="North Mill", label="figure", bbox=(0, 0, 90, 30))
    markdown = exported("md", *pages(*([logo, table(["Grain", "Tons"], ["Rye", tons])] for tons in "123")))
    assert markdown.count("Grain") == markdown.count("North") == 1


def test_a_note_that_recurs_at_the_foot_stays():
    note = Block(text="¹ Ibid.", label="footnote", bbox=(0, 380, 90, 395))
    assert exported("md", *pages(*[[block("One."), block("Two."), note]] * 3)).count("Ibid") == 3


def test_items_stay_siblings_after_an_interruption():
    inner = [block(f"• {name}", "list_item", 140) for name in ("Rye", "Oats", "Spelt")]
    markdown = exported(
        "md", *pages([block("1. Grain", "list_item"), inner[0], block("¹ Note", "footnote")], inner[1:])
    )
    assert markdown.endswith("\n\n- Oats\n\n- Spelt\n")


def test_a_chunk_keeps_lists_nested_and_begins_with_no_markup_of_the_text_s():
    items = [
        block("1. Grain", "list_item"),
        block("• Rye", "list_item", 140),
        block(f"2. {'Flour ' * 6}ends.", "list_item"),
    ]
    assert [chunk["text"][:20] for chunk in chunks(items, chunk_size=50)] == [
        "1. Grain\n\n    - Rye",
        "2. Flour Flour Flour",
    ]
    (_, second) = chunks([block("The mill was asked about all of its staff. # of replies was low.")], chunk_size=50)
    assert second["text"] == "\\# of replies was low."
