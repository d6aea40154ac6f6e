"""Awkward files against what their manifest says that each must give."""

import argparse
import sys
from pathlib import Path
from typing import Any

import ocrmill
from scripts.benchmarks.measuring import absolute, read_lines, report


def faults(mill: ocrmill.Mill, path: Path, entry: dict[str, Any]) -> list[str]:
    try:
        document = mill.ocr(path)
    except ocrmill.OcrmillError as error:
        return [] if entry.get("must_refuse", "\0") in error.message else [error.message]
    text = " ".join(document.text.split())
    found = [f"lacks {phrase!r}" for phrase in entry.get("must_contain", []) if phrase not in text]
    if "must_refuse" in entry:
        found.append("was not refused")
    if len(document.pages) != entry["pages"]:
        found.append(f"has {len(document.pages)} pages")
    if entry.get("blank", False) != all(page.status == "blank" for page in document.pages):
        found.append("is wrong about being blank")
    return found


def main(folder: Path) -> bool:
    entries, held = read_lines(folder / "manifest.jsonl"), 0
    with ocrmill.Mill(workers=1) as mill:
        for entry in entries:
            if found := faults(mill, folder / entry["file"], entry):
                report(f"{entry['file']}: {'; '.join(found)}")
            held += not found
    report(f"{held} of {len(entries)} entries hold")
    return held == len(entries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=absolute)
    sys.exit(not main(parser.parse_args().folder))
