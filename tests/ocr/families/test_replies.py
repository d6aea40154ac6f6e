"""No word is lost or changed between a reply and its result."""

import json
import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr.families.described import GRAMMARS
from ocrmill.ocr.families.family import Reply
from ocrmill.ocr.families.grammars.formulas import plain_text
from ocrmill.ocr.families.grammars.regions import Parsing
from ocrmill.ocr.formats.markdown import page_markdown
from tests.support.simulated_vllm import surya_div

AT = "<loc_50><loc_100><loc_250><loc_200>"


def parsed(grammar, text, math=True, ending="stop", pieces=()):
    grid = (500, 500) if grammar == "doctags" else (1000, 1000)
    return GRAMMARS[grammar](Parsing(Reply(text, ending, pieces=list(pieces)), math, grid))


def blocks(*arguments, **options):
    return [block for block, _ in parsed(*arguments, **options) if block.text or block.label == "figure"]


def texts(*arguments, **options):
    return [block.text for block in blocks(*arguments, **options)]


def test_doctags_give_labels_levels_boxes_and_the_pages_own_angle_brackets():
    (heading, rect), (inner, _), (text, _) = parsed(
        "doctags",
        f"<doctag><section_header_level_1>{AT}Report</section_header_level_1>\n<section_header_level_2>{AT}Rye"
        f"</section_header_level_2><text>{AT}In <March> & a<b</text></doctag>",
    )
    assert (heading.label, heading.text, rect) == ("heading", "Report", (0.1, 0.2, 0.5, 0.4))
    assert (page_markdown([heading, inner]), text.text) == ("## Report\n\n### Rye", "In <March> & a<b")


def test_otsl_gives_cells_with_spans_and_the_caption_apart():
    table, caption = blocks(
        "doctags",
        f"<otsl>{AT}<ched>Year<lcel><nl><fcel>a<fcel>1<nl><ucel><ecel><nl><caption>{AT}Table 1</caption></otsl>",
    )
    spans = [(cell.text, cell.row_span, cell.column_span) for cell in table.cells]
    assert spans == [("Year", 1, 2), ("a", 2, 1), ("1", 1, 1), ("", 1, 1)]
    assert (caption.label, caption.text) == ("caption", "Table 1")


@pytest.mark.parametrize(
    "reply, wanted",
    [
        (f"Before it<doctag><text>{AT}body</text> after it</doctag>", ["Before it", "body", "after it"]),
        (f"<otsl>{AT}Sums<fcel>a<nl>stray<fcel>b<nl></otsl>", ["Sums", "a\nstray\tb"]),
        (f"<text>{AT}Use <title> and <code>x</code> here</text>", ["Use <title> and <code>x</code> here"]),
        (f"<code>{AT}<_HTML_><code>a</code>\n  <title>b</title></code>", ["<code>a</code>\n  <title>b</title>"]),
        (f"<otsl>{AT}<fcel><title><fcel>a name<nl></otsl>", ["<title>\ta name"]),
        (
            f"<inline>{AT}<text>Let</text><formula>x ^ 2</formula><text>, or less</text></inline>",
            ["Let $x ^ 2$, or less"],
        ),
        (f"<list_item>{AT}<inline><text>Run</text><code>ls</code></inline></list_item>", ["Run ls"]),
        (
            f"<ordered_list><list_item>{AT}one</list_item><list_item>{AT}b) two</list_item></ordered_list>",
            ["1. one", "b) two"],
        ),
        (f"<picture>{AT}<logo><text>{AT}never closed</text>", ["", "never closed"]),
    ],
)
def test_doctags_keep_every_word_in_its_place(reply, wanted):
    assert texts("doctags", reply) == wanted


@pytest.mark.parametrize(
    "markup, wanted",
    [
        ("<p>10<sup>6</sup> or $19<sup>99</sup>, 1<sup>st</sup></p>", ["10⁶ or $19⁹⁹, 1st"]),
        ("<p>H<sub>2</sub>O, 2<sup>Q</sup>, x<sub>avg</sub>, a<sup>[1]</sup></p>", ["H₂O, 2^Q, x_(avg), a[1]"]),
        ("<p>is <del>not</del> due</p>", ["is ~~not~~ due"]),
        ("<p><math>0<x<1</math> and <math>a<b>c</math></p>", ["$0<x<1$ and $a<b>c$"]),
        ("<p>Use <title>, a<b and c>d, <ann@example.org></p>", ["Use <title>, a<b and c>d, <ann@example.org>"]),
        ('<ol type="a"><li>one</li><li><p>two</p></li></ol>', ["a. one\nb. two"]),
        ('<ol type="I" start="4"><li>four</li><li value="9">nine</li></ol>', ["IV. four\nIX. nine"]),
        ("<ol><li><b>a.</b> one</li><li>(ii) two<ul><li>inner</li></ul></li></ol>", ["a. one\n(ii) two\n• inner"]),
        ('<p>Name: <input value="Ann"> <input type="checkbox" checked>Yes</p>', ["Name: Ann ☒ Yes"]),
        ("<p>Top<br>line</p><table><tr><td>a</td><td>b</td></tr></table><p>End</p>", ["Top\nline", "a\tb", "End"]),
        ("<table><tr><td><table><tr><td>a</td><td>b</td></tr></table></td></tr></table>", ["a\tb"]),
        ('<p onclick="x">a &amp; <img src=x>b<br>c</p>', ["a & b\nc"]),
    ],
)
@pytest.mark.parametrize("label", ["Text", "Form", "Complex-Block"])
def test_boxed_html_keeps_every_word_and_its_meaning(markup, wanted, label):
    assert [text for text in texts("boxed-html", surya_div(markup, label)) if text.strip()] == wanted


def test_boxed_html_gives_levels_spans_and_markdown_that_means_the_same():
    reply = surya_div("<h3>Dues</h3>", "Section-Header") + surya_div(
        '<p><del>not</del> ~paid~</p><ol type="a"><li>x<li>y</ol>'
    )
    assert page_markdown(blocks("boxed-html", reply)) == "### Dues\n\n~~not~~ \\~paid\\~\n\n- a. x\n- b. y"
    markup = "<table><caption>Sums</caption><tr><th rowspan=2>a<td><math>x&lt;1</math><tr><td><b>2</b></table>"
    caption, table = blocks("boxed-html", surya_div(markup, "Table"))
    assert (caption.label, table.text, table.formulas) == ("caption", "a\t$x<1$\n\t2", ["$x<1$"])


@pytest.mark.parametrize(
    "markdown, wanted",
    [
        ("2*3*4 is **bold**\n\n> 5 kg", ["2*3*4 is bold", "> 5 kg"]),
        ("3. three\n7. seven\n\nthen\n\n- 12.00\n* dot", ["3. three\n7. seven", "then", "- 12.00", "• dot"]),
        ("1) a. one\n\n2) two", ["1) a. one\n2) two"]),
        (
            "[1]: http://example.org/a\n\n[b](http://example.org/b)",
            ["[1]: http://example.org/a", "[b](http://example.org/b)"],
        ),
        ("| a | b |\n|---|---|\n| 1 | 2 | 3 |", ["a\tb\n1\t2\t3"]),
        (r"$a_1 * b_2 * c$, \(x<y\), \$z\$ cost $5 or $6", ["$a_1 * b_2 * c$, $x<y$, $z$ cost $5 or $6"]),
        ("\\[\na \\\\ b\n\\]\n\nsee \\[2\\]", ["$$a \\\\ b$$", "see [2]"]),
        ("<table><tr><td>$5</td><td colspan=2>$6</td></tr></table>", ["$5\t$6"]),
        ("```\nif a:\n    $b_c$ = *d*\n```", ["if a:\n    $b_c$ = *d*"]),
        ("EBIT (US$) 387, EPS ($) 2, tax ($) 4", ["EBIT (US$) 387, EPS ($) 2, tax ($) 4"]),
        (r"So $1 - \mathbf{x}_{i} + y_{j}$ for $5 - see a_b", [r"So $1 - \mathbf{x}_{i} + y_{j}$ for $5 - see a_b"]),
        ("| Net ($) | Qty = n | Sum ($) |\n|-|-|-|\n| $ | a=b | $ |", ["Net ($)\tQty = n\tSum ($)\n$\ta=b\t$"]),
        ("| a |\n|-|\n| $P(A | B) = 1$ |", ["a\n$P(A | B) = 1$"]),
        (r"<table><colgroup><col></colgroup><tr><td nowrap>**Sum**<td>\$5<td>2** 3**</table>", ["Sum\t$5\t2** 3**"]),
        ("It was \\[sic\\] so\n\n* p<0.05", ["It was [sic] so", "* p<0.05"]),
        ("```markdown\n# Title\n```", ["Title"]),
    ],
)
def test_markdown_keeps_what_its_syntax_would_swallow(markdown, wanted):
    assert texts("markdown", markdown) == wanted


def test_a_regions_label_outweighs_what_looks_like_a_list():
    heading, note = blocks("markers", "![section](1,1,9,9) 1. Introduction\n\n![footnote](1,1,9,9) * Net of tax")
    assert (heading.label, heading.text, note.text) == ("heading", "1. Introduction", "* Net of tax")


def test_a_cut_off_answer_keeps_what_follows_a_less_than_sign():
    reply = "If $0<p \\le 1$ then\n\nit goes on"
    assert texts("markdown", reply, ending="length") == reply.split("\n\n")


@pytest.mark.parametrize(
    "member, wanted",
    [
        ('"text": "A 5" disk, "new", too"', 'A 5" disk, "new", too'),
        ('"text": "Say "yes": or no", "score": 1', 'Say "yes": or no'),
        (r'"text": "Name\tvalue\ne.g. $a \times \nu_1$"', "Name value\ne.g. $a \\times \\nu_1$"),
        ('"html": "<p>Other key</p>"', "Other key"),
    ],
)
def test_boxed_json_keeps_bare_quotes_true_escapes_and_text_under_any_key(member, wanted):
    ((block, rect),) = parsed("boxed-json", f'[{{"bbox": [0, 0, 500, 100], "category": "Text", {member}}}]')
    assert (block.text, rect) == (wanted, (0, 0, 0.5, 0.1))


def test_markers_give_boxes_continuations_and_a_table_its_own_box():
    reply = "![section](500,20,100,10) ### Rye\n\n![text](1,1,9,9) It ran\n\n![text+](0,0,0,0) on."
    placed = parsed("markers", reply)
    assert [rect for _, rect in placed] == [(0.1, 0.01, 0.5, 0.02), (0.001, 0.001, 0.009, 0.009), None]
    assert page_markdown([block for block, _ in placed]) == "### Rye\n\nIt ran on."
    marks = [
        f"<|ref|>{name}<|/ref|><|det|>[[0, {y}, 900, 900]]<|/det|>\n"
        for name, y in (("table", 500), ("table_caption", 400))
    ]
    placed = parsed("markers", f"Lead\n\n{''.join(marks)}Table 1\n\n<table><tr><td>a</td></tr></table>")
    assert [(block.label, rect and rect[1]) for block, rect in placed] == [
        ("text", None),
        ("caption", 0.4),
        ("table", 0.5),
    ]


def test_boxed_json_outlives_a_fence_unescaped_latex_and_a_broken_region():
    reply = (
        '```json\n[{"bbox": [0, 0, 500, 100], "category": "Formula", "text": "\\frac{\\alpha}{2}"},'
        '{"bbox": [0, 0 9], "text": "broken words"}, {"category": "Text", "content": "last\\nline"}]\n```'
    )
    first, broken, last = texts("boxed-json", reply)
    assert (first, last) == ("$$\\frac{\\alpha}{2}$$", "last\nline") and "broken words" in broken


@pytest.mark.parametrize(
    "grammar, reply",
    [
        ("doctags", f"<chart>{AT}<bar_chart><fcel>Rye<fcel>41<nl></chart>"),
        ("doctags", f"<picture>{AT}<otsl><fcel>Rye<fcel>41<nl></otsl></picture>"),
        ("boxed-html", surya_div('<img alt="Rye"/><table><tr><td>41</td></tr></table>', "Figure")),
        ("markers", "![chart](1,1,9,9) <table><tr><td>Rye</td><td>41</td></tr></table>"),
        ("markdown", "![Rye 41](page_1_2_3_4.png)"),
    ],
)
def test_what_a_model_guesses_of_a_chart_is_kept_apart_from_the_printed_text(grammar, reply):
    (figure,) = blocks(grammar, reply)
    assert (figure.label, figure.text, figure.cells, figure.description.split()) == ("figure", "", [], ["Rye", "41"])


@pytest.mark.parametrize(
    "latex, text",
    [
        (r"\dfrac{1}{2}", "1/2"),
        (r"1\frac{1}{2}", "1 1/2"),
        (r"\frac { \alpha + 1 } { 2 } x", "(α+1)/2 x"),
        (r"a \ne b \leq c", "a≠b≤c"),
        (r"2^{10} 3 - x_{i+1}", "2^10 3-x_(i+1)"),
        (r"\sqrt[3]{x} + \sqrt{y+1}", "root(3, x)+√(y+1)"),
        (r"\binom{5}{2} \sin x", "(5, 2)sin x"),
        (r"50% \text{ of } \mathbf{v}", "50% of v"),
        (r"\begin{matrix} 1 & 2 \\ 3 & 4 \end{matrix}", "1 2; 3 4"),
        (r"\frac{1}{2x} + {a+b}^2 + e^{2x}", "1/(2x)+(a+b)^2+e^(2x)"),
        (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", "a =1; b =2"),
        (r"\cancel{5}6", r"\cancel{5}6"),
        (r"\unheardof b", r"\unheardof b"),
        (r"\frac{1}", r"\frac{1}"),
    ],
)
def test_math_as_plain_text_keeps_its_meaning(latex, text):
    assert plain_text(latex) == text


@pytest.mark.parametrize("math, text", [(True, "H$_{2}$O costs $5 or $6"), (False, "H_2O costs $5 or $6")])
def test_math_is_latex_or_plain_and_prices_are_neither(math, text):
    assert texts("doctags", f"<text>{AT}H$_{{2}}$O costs $5 or $6</text>", math) == [text]


def test_each_block_has_the_confidence_of_its_own_tokens():
    first, second = "<text>sure</text>", "<text>unsure</text>"
    pieces = [(len(first), 3.0, 3), (len(first + second), 1.0, 2)]
    assert [block.confidence for block in blocks("doctags", first + second, pieces=pieces)] == [1.0, 0.5]


@pytest.mark.parametrize(
    "grammar, reply",
    [
        ("doctags", f"<doctag><text>{AT}So far</te"),
        ("boxed-html", surya_div("So far") + '<div data-label="Te'),
        ("markers", "![text](1,1,9,9) So far\n\n![text](12,3"),
        ("markers", "So far\n\n<|ref|>text<|/ref|><|det|>[[1"),
        ("boxed-json", '[{"bbox": [1, 1, 9, 9], "text": "So far"}, {"bb'),
        ("markdown", "So far\n\n<table><tr><td colsp"),
    ],
)
def test_a_cut_off_answer_keeps_its_text_without_half_a_tag(grammar, reply):
    assert texts(grammar, reply, ending="length") == ["So far"]


HTML = (
    "<p>@ <b>@</b><br>@</p>|<h2>@</h2>|<p>@<sup>@</sup> <del>@</del></p>|<ul><li>@<ol><li>@</li></ol></li></ul>"
    "|<table><caption>@</caption><tr><td>@</td>@<th colspan=2>@</th></tr>@</table>|<pre>@\n  @</pre>"
    "|<p><math>@<@</math> @</p>|@ <title> @|<table><tr><td>@<table><tr><td>@</td></tr></table>@</td></tr></table>"
).split("|")
MARKDOWN = [
    *"@ **@** *@*\n@;## @;1. @\n5. @\n   - @;| @ | @ |\n|--|--|\n| @ | @ | @ |;```\n@\n```;> @;[@]: @;[@](@)".split(
        ";"
    ),
    *(
        "$$@ + @$$",
        "@ $@_1$ \\(@\\)",
        "![@](a.png)",
        "<!-- @ -->",
        "    @",
        "@\n---",
        "``` @\n@\n```",
        '@" @ "@", @',
        "$0<p @$",
        *HTML,
    ),
]
DOCTAGS = (
    (
        "<text>#@ @</text>|<title>#@</title>|<otsl>#@<fcel>@<lcel>@<nl>@<caption>#@</caption></otsl>"
        "|<code>#@\n @</code>"
        "|<inline>#<text>@</text><formula>@</formula>@</inline>"
        "|<ordered_list><list_item>#@</list_item>@</ordered_list>|@"
        "|<chart>#@<fcel>@<nl><caption>#@</caption></chart>|<text>#@ <title> @"
        "|<key_value_region>#<key_0>@</key_0></key_value_region>"
    )
    .replace("#", AT)
    .split("|")
)
OTSL = ["<fcel>@", "<ecel>", "<lcel>", "<ucel>@ ", "<nl>", r"<fcel>\(@\) ", "<fcel>$5 @"]
LABELS = st.sampled_from(["Text", "Title", "Table", "Figure", "Formula", "Code", "List-item", "Complex-Block", "New"])


def regions(contents, write):
    return st.lists(st.builds(write, LABELS, st.sampled_from(contents)), min_size=1, max_size=4)


def json_region(label, content):
    return json.dumps({"bbox": [1, 2, 30, 40], "category": label, "text": content})


REPLIES = {
    "doctags": regions(DOCTAGS, lambda _, content: content).map(lambda parts: f"@<doctag>{' '.join(parts)}</doctag>"),
    "boxed-html": regions(HTML, lambda label, content: surya_div(content, label) + " @ ").map("".join),
    "markdown": regions(MARKDOWN, lambda _, content: content).map("\n\n".join),
    "text-otsl": st.lists(st.sampled_from(OTSL), min_size=1, max_size=6).map("".join),
    "markers": regions(MARKDOWN, lambda label, content: f"![{label}](1,2,30,40) {content}").map("\n\n".join),
    "boxed-json": regions(MARKDOWN, json_region).map(lambda parts: f"[{', '.join(parts)}]"),
}


@pytest.mark.parametrize("grammar", GRAMMARS)
@given(st.data(), st.booleans())
def test_every_word_of_a_reply_reaches_the_result_wherever_it_is_cut_off(grammar, data, math):
    first, *rest = data.draw(REPLIES[grammar]).split("@")
    whole = first + "".join(f"w{number}z{part}" for number, part in enumerate(rest))
    reply = whole[: data.draw(st.just(len(whole)) | st.integers(0, len(whole)))]
    result = blocks(grammar, reply, math, "stop" if reply == whole else "length")
    kept = unicodedata.normalize("NFKC", " ".join(f"{block.text} {block.description}" for block in result))
    assert Counter(re.findall(r"w\d+z", kept)) == Counter(re.findall(r"w\d+z", reply)), reply


PIECES = (
    "<text> </text> <otsl> </otsl> <fcel> <lcel> <ucel> <xcel> <nl> <formula> <picture> <caption> </caption> <inline> "
    "<loc_7> <loc_9999> <table> <tr> </tr> <td> </td> <td\trowspan=99999> <td\tcolspan=x> <math> </math> <del> <sup> "
    '<li> <ol> </ul> <![ <!-- $ ^ \\frac { } a <img\tsrc=x> ![a](1,2,3,4) {"text":" " \\ | \n --- &#0; <h2>'
)


@pytest.mark.parametrize("grammar", GRAMMARS)
@given(st.lists(st.sampled_from(PIECES.split(" ")), max_size=25).map("".join), st.booleans(), st.booleans())
def test_any_output_parses_and_puts_no_markup_into_markdown(grammar, text, math, is_whole):
    prose = [block for block in blocks(grammar, text, math, "stop" if is_whole else "length") if block.label != "code"]
    assert "<img" not in page_markdown(prose)


def test_a_model_s_nested_list_keeps_its_depth():
    reply = "<ol><li>Grain<ul><li>Rye</li><li>Oats</li></ul></li><li>Flour</li></ol>"
    reply = f'<div data-bbox="0 0 500 500" data-label="List-Group">{reply}</div>'
    assert page_markdown(blocks("boxed-html", reply)) == "1. Grain\n    - Rye\n    - Oats\n2. Flour"


def test_a_regions_plain_text_is_not_taken_for_markdown():
    (block,) = blocks("text-otsl", r"# of sacks in __init__ * \(x^2\) for $5")
    assert (block.text, block.formulas) == ("# of sacks in __init__ * $x^2$ for $5", ["$x^2$"])
