"""What scanners, faxes and phones do to a page. Each function takes a grey array, a strength from 0 to 1 and a seed."""

import cv2
import numpy as np


def _as_pixels(values):
    return values.clip(0, 255).astype(np.uint8)


def _letter_size(page):
    ink = cv2.threshold(page, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    heights = cv2.connectedComponentsWithStats(ink)[2][1:, 3]
    return float(np.percentile(heights[heights >= min(5, heights.max())], 60))  # Dot-matrix print has only specks.


def _clouds(shape, cells, chance):
    return cv2.resize(chance.random((cells, cells), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)


def coarse(page, strength, chance):
    """A scan at too few dots per inch, saved as a small JPEG."""
    scale = min(1, (8 - 4.5 * strength) / _letter_size(page))
    small = cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, round(70 - 35 * strength)])[1], 0)


def blurred(page, strength, chance):
    spread = _letter_size(page) * (0.08 + 0.14 * strength)
    return _as_pixels(cv2.GaussianBlur(page, (0, 0), spread) + chance.normal(0, 6, page.shape))


def faxed(page, strength, chance):
    """Black and white, with broken strokes and specks."""
    scale = min(1, (12 - 5 * strength) / _letter_size(page))
    small = cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    darkest, paper = np.percentile(small, (1, 60))
    small = (small - darkest) * 255 / max(paper - darkest, 1)  # A fax machine sets its own contrast.
    white = small + chance.normal(0, 15 + 25 * strength, small.shape) > 150 - 50 * strength
    return _as_pixels(255 * (white ^ (chance.random(small.shape) < 0.004 * strength)))


def faded(page, strength, chance):
    """The ink has gone pale in patches, as on thermal paper."""
    left = 1 - (0.7 + 0.27 * strength) * _clouds(page.shape, 5, chance) ** 0.4
    return _as_pixels(235 - (255 - page.astype(np.float32)) * left * 0.9 + chance.normal(0, 4, page.shape))


def smudged(page, strength, chance):
    """A band of the page is out of focus, and the rest is sharp."""
    top = round(chance.uniform(0.1, 0.4) * len(page))
    band = slice(top, top + round((0.1 + 0.4 * strength) * len(page)))
    worn = page.copy()
    worn[band] = cv2.GaussianBlur(page, (0, 0), _letter_size(page) * chance.uniform(0.2, 0.35))[band]
    return worn


def photographed(page, strength, chance):
    """Curved, seen from the side, unevenly lit, and lying on a dark, patterned table."""
    return photograph(page, strength, chance)[0]


def photograph(page, strength, chance):
    """Also gives a function that tells where points of the page lie in the photograph."""
    scale = min(1.5, (15 - 5 * strength) / _letter_size(page), (2e6 / page.size) ** 0.5)
    page = cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    height, width = page.shape
    size = np.array([width, height]) * 1.4
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    seen = np.float32(corners + size / 7 + chance.uniform(-1, 1, (4, 2)) * (width, height) * (0.04 + 0.1 * strength))
    grid = np.float32(np.dstack(np.meshgrid(*map(np.arange, size.round()))))
    x, y = np.moveaxis(cv2.perspectiveTransform(grid, cv2.getPerspectiveTransform(seen, corners)), -1, 0)
    waves, phase = chance.uniform(3, 5), chance.uniform(0, 6)

    def bend(x):
        return 0.03 * strength * width * np.sin(x / width * waves + phase)

    def placed(points):
        across, down = (points * scale).T
        flat = np.column_stack([across, down - bend(across)])
        return cv2.perspectiveTransform(flat[None], cv2.getPerspectiveTransform(corners, seen))[0]

    y = np.float32(y + bend(x))
    x = np.ascontiguousarray(x)
    table = 30 + 50 * _clouds(x.shape, 60, chance) + 30 * _clouds(x.shape, 300, chance)
    on_page = cv2.remap(np.ones(page.shape, np.float32), x, y, cv2.INTER_LINEAR)
    scene = on_page * cv2.remap(page, x, y, cv2.INTER_CUBIC, borderValue=255) * 0.9 + (1 - on_page) * table
    light = 1 - (0.3 + 0.4 * strength) * _clouds(x.shape, 3, chance)
    return _as_pixels(cv2.GaussianBlur(scene * light, (0, 0), 0.8) + chance.normal(0, 3, x.shape)), placed


KINDS = coarse, blurred, faxed, faded, smudged, photographed
