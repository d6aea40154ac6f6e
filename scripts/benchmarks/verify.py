"""What checking a model's answers catches: on replies that are made from true text and then damaged, and for real."""

import argparse
import json
import pickle
import random
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from ocrmill.ocr import Block, Box, Options, Page, PageTask, Source
from ocrmill.ocr.engines.vllm import steps
from ocrmill.ocr.families.choice import FamilyChoice
from ocrmill.ocr.families.family import Reply
from ocrmill.ocr.image import Frame, overlap
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.verify.two_readings import TwoReadings
from scripts.benchmarks.measuring import absolute, read_lines, report, run_trials
from scripts.benchmarks.quality import words
from tests.support.running import ocrmill

GRANITE = FamilyChoice("granite-docling").family_of()
COPIES = 3
PARAGRAPH_LETTERS = 40
NUMBER = re.compile(r"(?<![\w.,])[0-9]+(?:[.,][0-9]+)*(?!\w)")
INVENTED = [
    "The committee approved these figures at its last meeting.",
    "Payment is due within thirty days.",
    "He never spoke of it again, and neither did she.",
    "Further details are given in the appendix.",
]


@dataclass
class Region:
    box: Box | None
    text: str


def true_regions(second: Page, truth: str) -> list[Region]:
    """Deals the true text out to the embedded engine's blocks.

    The truths omit formulas, headers and some words, which are kept as that engine read them. A true phrase that it
    did not find has no known place, and so gets no box.
    """
    size = second.width, second.height
    readings = TwoReadings([Block(text=truth)], second, Frame(size, size))
    regions = {id(block): Region(block.bbox, "") for block in second.blocks}
    unplaced, region = Region(None, ""), None
    ends = dict(zip(readings.vlm_tokens, [*(token.span[0] for token in readings.vlm_tokens[1:]), None], strict=True))
    for is_found, members in groupby(readings.vlm_tokens, lambda token: bool(token.partners)):
        run = list(members)
        for token in run:
            region = regions[id(token.partners[0].block)] if is_found else region if len(run) < 4 else unplaced
            (region or unplaced).text += truth[token.span[0] : ends[token]]
    for token in readings.ocr_tokens:
        sign = "-" * (token.word.text[: token.span[0]] == "-")
        regions[id(token.block)].text += "" if token.partners else f" {sign}{token.text}"
    return [Region(one.box, " ".join(one.text.split())) for one in (*regions.values(), unplaced)]


def as_doctags(regions: list[Region], page: Page) -> str:
    """Rounds the boxes to the model's grid."""
    parts = []
    for region in regions:
        sides = (page.width, page.height) * 2
        place = "".join(
            f"<loc_{round(500 * edge / side)}>" for edge, side in zip(region.box or (), sides, strict=False)
        )
        tag = "text" if region.text else "picture"
        parts.append(f"<{tag}>{place}{region.text}</{tag}>" if place or region.text else "")
    return "\n".join(parts)


def damaged(regions: list[Region], chance: random.Random) -> Iterator[tuple[str, list[Region], Box | None]]:
    def with_text(region: Region, text: str) -> list[Region]:
        return [replace(other, text=text) if other is region else other for other in regions]

    paragraphs = [region for region in regions if region.box and len(region.text) >= PARAGRAPH_LETTERS]
    for region in chance.sample(paragraphs, min(COPIES, len(paragraphs))):
        yield "dropped paragraph", [other for other in regions if other is not region], region.box
        at = chance.choice([0, *(end.end() for end in re.finditer(r"[.。] ?(?!\d)", region.text))])
        text = f"{region.text[:at]} {chance.choice(INVENTED)} {region.text[at:]}"
        yield "invented sentence", with_text(region, text), region.box
    numbers = [(region, number) for region in regions if region.box for number in NUMBER.finditer(region.text)]
    for region, number in chance.sample(numbers, min(COPIES, len(numbers))):
        at = chance.choice([index for index in range(*number.span()) if region.text[index].isdigit()])
        text = f"{region.text[:at]}{(int(region.text[at]) + chance.randint(1, 9)) % 10}{region.text[at + 1 :]}"
        yield "changed number", with_text(region, text), region.box


def outcomes_of(path: Path) -> list[tuple[str, str, bool]]:
    """Gives each damage, the mode, and whether a warning lies on it. Every crop is answered with nothing."""
    task = PageTask(Source(path), 1, use_text_layer=False)
    second = read_page(None, task)
    if path.suffix == ".pdf":
        layer = read_page(None, replace(task, use_text_layer=True))
        regions = [Region(block.bbox, " ".join(block.text.split())) for block in layer.blocks]
    else:
        regions = true_regions(second, path.with_suffix(".gt.txt").read_text("utf-8"))
    first_step = pickle.dumps(steps.begin(GRANITE, task))

    def checked(regions: list[Region], verify: str) -> Page:
        step, replies = pickle.loads(first_step), [Reply(as_doctags(regions, second), "stop", 0.98)]
        while isinstance(step, steps.PendingPage):
            step = steps.resume(GRANITE, replace(task, options=Options(verify=verify)), step, replies, second)
            replies = [Reply("", "stop")] * len(getattr(step, "crops", []))
        return step

    sound = {verify: checked(regions, verify) for verify in ("ink", "full")}
    outcomes = [("undamaged", verify, page.status != "ok") for verify, page in sound.items()]
    for kind, changed, box in damaged(regions, random.Random(path.name)):
        for verify in ("ink", "full") if kind == "dropped paragraph" else ("full",):
            new = [warning for warning in checked(changed, verify).warnings if warning not in sound[verify].warnings]
            outcomes.append((kind, verify, any(warning.bbox and overlap(warning.bbox, box) > 0 for warning in new)))
    return outcomes


def damage(_: Path, given: argparse.Namespace) -> None:
    """replies made of each page's true text, in the boxes of the embedded engine's blocks"""
    entries = [entry for entry in read_lines(given.corpus / "manifest.jsonl") if entry["category"] != "other"]
    report_outcomes([given.corpus / entry["file"] for entry in entries])


def damage_of_pdfs(_: Path, given: argparse.Namespace) -> None:
    """replies made of the text layer of each PDF's first page, checked against its picture alone"""
    report_outcomes(sorted(given.pdfs.glob("*.pdf")))


def report_outcomes(paths: list[Path]) -> None:
    with ProcessPoolExecutor() as pool:
        outcomes = dict(zip(paths, pool.map(outcomes_of, paths), strict=True))
    counts = Counter(one for some in outcomes.values() for one in some)
    for kind, verify in sorted({key[:2] for key in counts}):
        hits, total = counts[kind, verify, True], counts[kind, verify, True] + counts[kind, verify, False]
        report(f"{kind}, {verify}: {hits} of {total} are flagged or filled in ({hits / total:.0%})")
    report(f"flagged though undamaged: {[path.name for path, some in outcomes.items() if some[0][2] or some[1][2]]}")


def real(scratch: Path, given: argparse.Namespace) -> None:
    """each page through a real vLLM in each mode: word F1 and status"""
    rows: dict[str, list[str]] = {entry["file"]: [] for entry in read_lines(given.corpus / "manifest.jsonl")}
    patience = "--page-timeout-seconds", 7200, "--vllm-stall-seconds", 3600
    for verify in ("off", "ink", "full"):
        out = scratch / verify
        ocrmill(
            "ocr",
            *(given.corpus / name for name in rows),
            "--out",
            out,
            "--vllm-url",
            given.vllm_url,
            "--verify",
            verify,
            *patience,
        )
        for entry in read_lines(given.corpus / "manifest.jsonl"):
            page = Page.model_validate(json.loads((out / f"{entry['file']}.json").read_bytes())["pages"][0])
            cased = entry.get("case_sensitive", True)
            wanted = words((given.corpus / entry["file"]).with_suffix(".gt.txt").read_text("utf-8"), cased)
            found = words(page.text, cased)
            rows[entry["file"]].append(
                f"{2 * (wanted & found).total() / (wanted.total() + found.total()):.2f} {page.status}"
            )
    for name, cells in rows.items():
        report(" | ".join([name, *cells]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute, help="pages, NAME.gt.txt and manifest.jsonl")
    parser.add_argument("--pdfs", type=absolute, help="born-digital PDFs; by default tables/, beside the corpus")
    parser.set_defaults(pdfs=parser.parse_known_args()[0].corpus.parent / "tables")
    parser.add_argument("--vllm-url", default="http://127.0.0.1:8001", help="a real vLLM, for the last trial")
    run_trials(parser, damage, damage_of_pdfs, real)
