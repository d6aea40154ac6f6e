"""What checking a model's answers catches, on replies that are made from true text and then damaged."""

import argparse
import pickle
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from ocrmill.ocr import Options, Page, PageTask, Source
from ocrmill.ocr.engines.vllm import steps
from ocrmill.ocr.families.choice import FamilyChoice
from ocrmill.ocr.families.family import Reply
from ocrmill.ocr.image import overlap
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.verify.two_readings import at_size
from scripts.benchmarks.damage import Damage, Region, as_doctags, as_markdown, damaged, regions_of, true_regions
from scripts.benchmarks.measuring import absolute, read_lines, report, run_trials

# Each has its family, the writer of its replies, and the mode.
CHECKS = {
    "full": ("granite-docling", as_doctags, "full"),
    "full, no boxes": ("markdown", as_markdown, "full"),
    "ink": ("granite-docling", as_doctags, "ink"),
}
SEEN_IN_INK = ("dropped paragraph", "dropped table", "table of two rows", "table as a picture")
UNDAMAGED = "undamaged"


def outcomes_of(path: Path) -> list[tuple[str, str, str]]:
    """Gives each damage, the check, and what became of it. Every crop is answered with nothing."""
    task = PageTask(Source(path), 1, use_text_layer=False)
    second = read_page(None, task)
    if path.suffix == ".pdf":
        regions = regions_of(
            at_size(read_page(None, replace(task, use_text_layer=True)), (second.width, second.height))
        )
    else:
        regions = true_regions(second, path.with_suffix(".gt.txt").read_text("utf-8"))
    damages = list(damaged(regions, random.Random(path.name)))
    return [(kind, check, fate) for check in CHECKS for kind, fate in fates(task, second, regions, damages, check)]


def fates(
    task: PageTask, second: Page, regions: list[Region], damages: list[Damage], check: str
) -> Iterator[tuple[str, str]]:
    name, write, verify = CHECKS[check]
    family, task = FamilyChoice(name).family_of("a model"), replace(task, options=Options(verify=verify))
    first_step = steps.begin(family, task)
    first_step.ask.prompts.clear()
    frozen = pickle.dumps(first_step)

    def checked(regions: list[Region]) -> Page:
        step, replies = pickle.loads(frozen), [Reply(write(regions, second), "stop", 0.98)]
        while isinstance(step, steps.PendingPage):
            step = steps.resume(family, task, step, replies, second if verify == "full" else None)
            replies = [Reply("", "stop")] * len(getattr(step, "crops", []))
        return at_size(step, (second.width, second.height))

    sound = checked(regions)
    yield UNDAMAGED, "missed" if sound.status == "ok" else "flagged"
    for damage in damages:
        if (verify == "full" or damage.kind in SEEN_IN_INK) and any(region.text for region in damage.regions):
            yield damage.kind, fate_of(damage, checked(damage.regions), sound, second)


def fate_of(damage: Damage, page: Page, sound: Page, second: Page) -> str:
    """Counts only what the undamaged reply did not give too.

    A page is mended if it has about the same words. Where they were filled in, they may be as `second` has them.
    """
    new = [one for one in page.warnings if one not in sound.warnings and one.bbox]
    in_place = [one for one in new if any(overlap(one.bbox, box) for box in damage.boxes)]
    if any(one in page.doubts for one in in_place):
        return "flagged"
    given = words_of(" ".join(" ".join(map(" ".join, one.rows)) or one.text for one in damage.regions))
    wanted, found = words_of(sound.text), words_of(page.text)
    lacking, extra = wanted - found, found - wanted
    if any(one.code == "filled_in" for one in in_place):
        lacking, extra = lacking & (words_of(second.text) - found), extra & (found - words_of(second.text))
    if (lacking + extra).total() <= 0.25 * ((wanted - given) + (given - wanted)).total():
        return "mended"
    doubted = [
        words_of(" ".join(word for block in one.blocks for word in block.doubted_words())) for one in (page, sound)
    ]
    return "doubted" if damage.kind == "changed number" and (doubted[0] - doubted[1]) & (given - wanted) else "missed"


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\u3000-\u9fff]+|\w", re.sub(r"(?<=[a-z])-\s+", "", text.casefold())))


def scans(_: Path, given: argparse.Namespace) -> None:
    """replies made of each page's true text, in the boxes of the embedded engine's blocks"""
    report_outcomes(scans_in(given.corpus))


def pdfs(_: Path, given: argparse.Namespace) -> None:
    """replies made of the text layer of each PDF's first page, checked against its picture alone"""
    report_outcomes(sorted(given.pdfs.glob("*.pdf")))


def cost(_: Path, given: argparse.Namespace) -> None:
    """the pages a second that one core checks under the default, with a reply made of the embedded engine's reading"""
    family = FamilyChoice("granite-docling").family_of()
    steps.warm_up()
    for name, paths in (("scans", scans_in(given.corpus)), ("born-digital", sorted(given.pdfs.glob("*.pdf")))):
        started = time.process_time()
        for path in paths:
            task = PageTask(Source(path), 1, Options(verify="full"))
            step, second = steps.begin(family, task), read_page(None, task)
            steps.resume(family, task, step, [Reply(as_doctags(regions_of(second), second), "stop", 0.98)], second)
        report(f"{name}: {len(paths) / (time.process_time() - started):.2f} pages/s, on {len(paths)} pages")


def scans_in(corpus: Path) -> list[Path]:
    return [corpus / entry["file"] for entry in read_lines(corpus / "manifest.jsonl") if entry["category"] != "other"]


def report_outcomes(paths: list[Path]) -> None:
    with ProcessPoolExecutor() as pool:
        outcomes = dict(zip(paths, pool.map(outcomes_of, paths), strict=True))
    counts = Counter(one for some in outcomes.values() for one in some)
    for kind, check in sorted({key[:2] for key in counts}, key=lambda key: key[::-1]):
        own = {fate: counts[kind, check, fate] for fate in ("mended", "flagged", "doubted")}
        total = sum(own.values()) + counts[kind, check, "missed"]
        report(f"{check}; {kind}: {sum(own.values())} of {total} {own}")
    for check in CHECKS:
        names = [path.name for path, some in outcomes.items() if (UNDAMAGED, check, "flagged") in some]
        report(f"{check}; flagged though undamaged: {names}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute, help="pages, NAME.gt.txt and manifest.jsonl")
    parser.add_argument("--pdfs", type=absolute, help="born-digital PDFs; by default tables/, beside the corpus")
    parser.set_defaults(pdfs=parser.parse_known_args()[0].corpus.parent / "tables")
    run_trials(parser, scans, pdfs, cost)
