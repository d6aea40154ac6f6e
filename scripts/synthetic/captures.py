"""The ways in which a page reaches ocrmill. Each gives a file, and where the points of the PDF's page lie in it."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.random import Generator
from PIL import Image

from tests.support import wear
from tests.support.documents import encoded


class Capture(NamedTuple):
    suffix: str
    content: bytes
    size: tuple[float, float]
    placed: Callable[[np.ndarray], np.ndarray]  # This takes points of the page to the units of `size`.


def pdf(document: bytes, chance: Generator) -> Capture:
    return Capture(".pdf", document, pdfium.PdfDocument(document)[0].get_size(), lambda points: points)


def scan(document: bytes, chance: Generator) -> Capture:
    pixels, placed = _askew(document, chance.choice([150, 200, 300]), chance)
    pixels = cv2.GaussianBlur(pixels, (0, 0), chance.uniform(0.4, 1)) * 0.85 + 25 + chance.normal(0, 4, pixels.shape)
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return Capture(".jpg", encoded(picture, "JPEG", quality=int(chance.integers(50, 85))), picture.size, placed)


def fax(document: bytes, chance: Generator) -> Capture:
    pixels, placed = _askew(document, 200, chance)
    is_white = cv2.GaussianBlur(pixels, (0, 0), 0.7) + chance.normal(0, 18, pixels.shape) > chance.uniform(125, 165)
    picture = Image.fromarray(is_white ^ (chance.random(pixels.shape) < 0.0003))
    return Capture(".tif", encoded(picture, "TIFF", compression="group4", dpi=(200, 200)), picture.size, placed)


def photograph(document: bytes, chance: Generator) -> Capture:
    scale = 200 / 72
    pixels, placed = wear.photograph(_drawn(document, scale), chance.uniform(0.1, 0.6), chance)
    picture = Image.fromarray(pixels)
    return Capture(".jpg", encoded(picture, "JPEG", quality=80), picture.size, lambda points: placed(points * scale))


CAPTURES = {capture.__name__: capture for capture in (pdf, scan, fax, photograph)}


def _drawn(document: bytes, scale: float) -> np.ndarray:
    return np.array(pdfium.PdfDocument(document)[0].render(scale, grayscale=True).to_pil().convert("L"))


def _askew(document: bytes, dpi: float, chance: Generator) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    pixels = _drawn(document, dpi / 72)
    height, width = pixels.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), chance.uniform(-1.5, 1.5), 1)
    turned = cv2.warpAffine(pixels, turn, (width, height), flags=cv2.INTER_CUBIC, borderValue=255)
    return turned, lambda points: points * dpi / 72 @ turn[:, :2].T + turn[:, 2]
