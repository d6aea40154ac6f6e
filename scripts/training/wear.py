"""Wears a printed line as paper, scanners, faxes and cameras do."""

from dataclasses import dataclass
from random import Random
from typing import Self

import cv2
import numpy as np


@dataclass(frozen=True)
class Wear:
    em: float  # This is the type's size in the picture, in pixels.
    stretch: float
    spread: float  # Ink that spreads is positive, and ink that starves is negative.
    is_copied: bool
    blur: float
    fading: float
    noise: float
    is_bilevel: bool
    dark: float
    light: float
    quality: int

    @classmethod
    def any(cls, chance: Random) -> Self:
        harshness = chance.choice([0.2, 0.4, 0.6, 0.8, 1, 1])
        em = chance.choice([8.5, 10, 12, 14, 17, 20, 24, 28, 34]) * chance.uniform(0.95, 1.15)
        dark, light = chance.choice([0, 0, 20, 50, 90, 130]), chance.choice([255, 255, 245, 225, 195])
        return cls(
            em=em,
            stretch=chance.choice([1, 1, chance.uniform(0.68, 1.3)]),
            spread=harshness * chance.uniform(-1, 1),
            is_copied=chance.random() < 0.25,
            blur=harshness * chance.uniform(0, 0.05) * em + 0.2,
            fading=harshness * chance.choice([0, 0, 0.5, 1]),
            noise=harshness * chance.uniform(0, 0.11),
            is_bilevel=em > 13 and chance.random() < 0.33,
            dark=dark if (is_plain := chance.random() < 0.95) else light,
            light=light if is_plain else dark,
            quality=chance.randint(35, 95),
        )

    def applied(self, ink: np.ndarray, box: np.ndarray, size: float, chance: Random) -> np.ndarray:
        """Cuts `box` out, with margins. `size` is that of the type in `ink`."""
        noise = np.random.default_rng(chance.getrandbits(32))
        ink = _cut_out(_with_surroundings(ink, box, size, chance), box, chance, noise) / np.float32(255)
        soft = cv2.GaussianBlur(ink, (0, 0), size / 36)
        ink = (ink + 1.6 * self.spread * soft if self.spread > 0 else ink * soft ** (-0.8 * self.spread)).clip(0, 1)
        if self.is_copied:  # A fax or a copier has already made it black and white, and roughened its edges.
            rough = cv2.GaussianBlur(ink, (0, 0), size / 45) + 0.1 * _clouds(ink.shape, size / 16, noise)
            ink = (rough > float(ink.max()) * (0.42 - 0.2 * self.spread)).astype(np.float32)
        if self.fading:
            grain = chance.choice([0.08, 0.15, 0.4, 1.5]) * size
            ink *= (1 - self.fading * 0.45 * _clouds(ink.shape, grain, noise).clip(0)).clip(0.1)
            for x in noise.integers(ink.shape[1], size=noise.poisson(0.1 * self.fading * ink.shape[1] / size)):
                ink[:, x : x + max(1, round(size / 24))] *= 0.2  # A dead pin of a thermal head leaves a streak.
        scale = self.em / size
        shape = max(3, round(ink.shape[1] * scale * self.stretch)), max(6, round(len(ink) * scale))
        ink = cv2.GaussianBlur(cv2.resize(ink, shape, interpolation=cv2.INTER_AREA), (0, 0), self.blur)
        ink = ink / max(0.15, float(ink.max())) + self.noise * noise.standard_normal(ink.shape, np.float32)
        if self.is_bilevel:
            ink = (ink > 0.4 - 0.08 * self.spread) ^ (noise.random(ink.shape) < 0.02 * self.noise)
            if chance.random() < 0.4:  # It was shrunk afterwards.
                ink = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 0.6)
        else:
            ink += self.noise * _clouds(ink.shape, self.em, noise)
        grey = (self.light + (self.dark - self.light) * ink.astype(np.float32)).clip(0, 255).astype(np.uint8)
        if self.is_bilevel:
            return grey
        return cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1], 0)


def _with_surroundings(ink: np.ndarray, box: np.ndarray, size: float, chance: Random) -> np.ndarray:
    """Adds the lines above and below, a table's rules, or a stroke of a pen."""
    own, ink = ink, ink.copy()
    for side in (-1, 1):
        if chance.random() < 0.3:
            shift = [[1, 0, chance.uniform(-3, 3) * size], [0, 1, side * size * chance.uniform(1.05, 1.3)]]
            ink = np.maximum(ink, cv2.warpAffine(own, np.float32(shift), own.shape[::-1], flags=cv2.INTER_NEAREST))
        elif chance.random() < 0.08:
            y = round(box[2 + side] + side * size * chance.uniform(0.08, 0.3))
            ink[y : y + max(1, round(size / 20))] = 255
    if chance.random() < 0.03 and box[2] - box[0] > 4 * size:
        x = chance.uniform(box[0], box[2])
        ends = (round(x - size * chance.uniform(-2, 2)), 0), (round(x), len(ink))
        cv2.line(ink, *ends, chance.randint(80, 200), max(1, round(size / 20)), cv2.LINE_AA)
    return ink


def _cut_out(ink: np.ndarray, box: np.ndarray, chance: Random, noise: np.random.Generator) -> np.ndarray:
    """Leaves the line a little askew and bent, as a box around a real one does."""
    height, loose = box[3] - box[1], chance.choice([0.15, 0.2, 0.25, 0.25, 0.45])
    left, right = box[0] - height * chance.uniform(0.02, 0.45), box[2] + height * chance.uniform(0.02, 0.45)
    top, bottom = box[1] - height * chance.uniform(-0.02, loose), box[3] + height * chance.uniform(-0.03, loose)
    x, y = np.meshgrid(np.arange(left, right, dtype=np.float32), np.arange(top, bottom, dtype=np.float32))
    along = np.linspace(-1, 1, x.shape[1], dtype=np.float32)
    sway = height * chance.choice([0.01, 0.03, 0.07])
    x += (y - top) * np.float32(chance.gauss(0, 0.03))
    y += (chance.gauss(0, sway) * along + chance.gauss(0, sway) * (along**2 - 0.4)).astype(np.float32)
    if chance.random() < 0.4:  # Warped letters stand in for the many fonts that are not here.
        grain = height * chance.uniform(0.15, 0.5)
        x, y = (axis + np.float32(height / 45) * _clouds(x.shape, grain, noise) for axis in (x, y))
    return cv2.remap(ink, x, y, cv2.INTER_LINEAR)


def _clouds(shape: tuple[int, ...], grain: float, noise: np.random.Generator) -> np.ndarray:
    coarse = noise.standard_normal([round(side / grain) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_LINEAR)
