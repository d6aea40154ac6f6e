"""Stock RapidOCR or Tesseract over a folder of pages, on one thread."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from scripts.benchmarks.measuring import read_lines

TESSERACT_LANGUAGES = dict(
    pair.split(":")
    for pair in "ar:ara el:ell en:eng fr:fra he:heb hi:hin ko:kor ru:rus sa:san th:tha uk:ukr vi:vie zh:chi_sim".split()
)


@cache
def rapidocr(threads: int = -1) -> Any:
    """-1 is its own default."""
    from rapidocr import RapidOCR

    counts = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": threads for kind in ("intra", "inter")}
    return RapidOCR(params={"Global.log_level": "error", **counts})


def read(rival: str, out: Path, corpus: Path, entry: dict[str, str]) -> None:
    page = corpus / entry["file"]
    if rival == "rapidocr":
        text = "\n".join(rapidocr(1)(str(page)).txts or [])
    else:
        command = ["tesseract", str(page), "-", "-l", TESSERACT_LANGUAGES[entry.get("language", "en")]]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (out / f"{page.name}.txt").write_text(text, "utf-8")


def main(rival: str, out: str, corpus: str) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OMP_THREAD_LIMIT="1", OPENCV_FOR_THREADS_NUM="1", OPENBLAS_NUM_THREADS="1")
    Path(out).mkdir(parents=True)
    for entry in read_lines(Path(corpus, "manifest.jsonl")):
        read(rival, Path(out), Path(corpus), entry)


if __name__ == "__main__":
    main(*sys.argv[1:])
