"""The calls that a parent sends to its workers. It names them without importing the whole engine, which is slow."""

from pathlib import Path

from ocrmill.ocr import Page, PageTask


def warm_up(models_folder: Path | None) -> None:
    from ocrmill.ocr import pipeline

    pipeline.warm_up(models_folder)


def read_page(models_folder: Path | None, task: PageTask, threads: int = 1) -> Page:
    from ocrmill.ocr import pipeline

    return pipeline.read_page(models_folder, task, threads)
