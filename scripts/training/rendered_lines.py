"""Renders lines of made-up text in any script, worn as scans are."""

import random
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.image import corners
from ocrmill.ocr.languages import HAN, LATIN, SCRIPTS, VIETNAMESE
from ocrmill.ocr.networks.script_classifier import NO_SCRIPT

LANGUAGES = {name: script.languages[:4] for name, script in SCRIPTS.items()}
LANGUAGES |= {LATIN: "eng eng eng deu fra pol ron hun tur ces por".split(), HAN: ["chi_sim", "jpn"]}
UNSPACED = (HAN, "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
SIGNS = "+ = × − % $ & / ( ) [ ] < > ± ... --- ____ * • § # α β λ π μ σ θ Δ Ω Σ x y f(x) ∑ ∫ √ ≤ ∞".split()


def _run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@cache
def words_of(script):
    folder, words = Path(re.search('"(.+)"', _run("tesseract", "--list-langs"))[1]), []
    for language in LANGUAGES[script]:
        if (model := folder / f"{language}.traineddata").exists():
            with tempfile.TemporaryDirectory() as parts:
                _run("combine_tessdata", "-u", model, f"{parts}/")
                if Path(parts, ".lstm-word-dawg").exists():
                    _run("dawg2wordlist", f"{parts}/.lstm-unicharset", f"{parts}/.lstm-word-dawg", f"{parts}/list")
                    listed = [word for word in Path(parts, "list").read_text().split() if _is_of(script, word)]
                    words += random.Random(0).choices(listed, [1 / len(word) ** 1.5 for word in listed], k=8000)
    return words


def _is_of(script, word):
    if script == LATIN:
        return word.isalpha()
    return not word.isascii() if script == VIETNAMESE else not any(map(str.isascii, word))


@cache
def characters_of_fonts():
    files = sorted({line for line in _run("fc-list", "--format=%{file}\n").split("\n") if line[-3:] in "ttf otf ttc"})
    usable = (file for file in files if file and not re.search("D050000L|Symbol|Math|Unifont", file))
    return {file: frozenset(TTFont(file, fontNumber=0, lazy=True).getBestCmap() or ()) for file in usable}


@cache
def families_of(script):
    """Groups the fonts that have a script by their folder, so that no large collection outweighs the rest."""
    words, families = random.Random(0).sample(words_of(script), 60), {}
    for file, characters in characters_of_fonts().items():
        if sum(characters.issuperset(map(ord, word)) for word in words) > (30 if script == LATIN else 45):
            families.setdefault(Path(file).parent, []).append(file)
    return list(families.values())


def rendered_line(script, chance):
    """Gives a picture, the line's quadrilateral in it, and the start, end and script of each piece of the line."""
    size, case = chance.randint(28, 44), chance.choice([str.lower] * 5 + [str.title, str.upper, str.upper])
    files = {name: chance.choice(chance.choice(families_of(name))) for name in (script or LATIN, LATIN)}
    image = Image.new("L", (size * 16, size * 5))
    x, spans, wanted = size, [], size * chance.choice([2, 3, 6, 9, 11, 12])
    foreign_share = chance.choice([0, 0, 0.3])
    for _ in range(100):  # A font may lack all that is drawn for it.
        if x >= wanted:
            break
        name = script if chance.random() > foreign_share else chance.choice([LATIN, NO_SCRIPT])
        file = files[name or LATIN]
        text = case(chance.choice(words_of(name))) if name else _number_or_sign(chance)
        if characters_of_fonts()[file].issuperset(map(ord, text)):
            font = ImageFont.truetype(file, size)
            end = x + font.getlength(text)
            text += chance.choice([""] * 9 + [*",.:"]) * (ord(",") in characters_of_fonts()[file])
            ImageDraw.Draw(image).text((x, size * 3), text, 255, font, anchor="ls")
            spans.append((x, end, name))
            x += font.getlength(text) + size * chance.uniform(0.2, 0.5) * (name not in UNSPACED)
    ink = np.array(image)
    if not script and chance.random() < 0.4:
        ink, spans = scribble(ink.shape, size, chance), []
    left, top, width, height = cv2.boundingRect(ink)
    if min(width, height) < 4:
        return rendered_line(script, chance)
    margins = np.array([chance.uniform(-0.03, 0.3) for _ in range(4)]) * max(height, size * 0.7)
    left, top, right, bottom = np.add([left, top, left + width, top + height], margins * [-1, -1, 1, 1])
    for step in (-1, 1) if chance.random() < 0.4 else ():  # The lines above and below reach into the crop.
        ink = np.maximum(ink, np.roll(np.array(image), (step * round(height * 1.1), size * step), axis=(0, 1)))
    scale = chance.choice([0.3, 0.4, 0.5, 0.6, 0.8, 1, 1])
    stretch = scale * chance.uniform(0.8, 1.15), scale
    spans = [((start - left) / (right - left), (end - left) / (right - left), name) for start, end, name in spans]
    return worn(ink, stretch, chance), corners((left, top, right, bottom)) * np.float32(stretch), spans


def _number_or_sign(chance):
    if chance.random() < 0.4:
        return chance.choice(SIGNS)
    return "".join(chance.choices("0123456789" * 3 + ".,/-:", k=chance.randint(1, 8)))


def scribble(shape, size, chance):
    """Draws something like a signature."""
    ink, turns = np.zeros(shape, np.uint8), np.linspace(0, chance.uniform(15, 70), 600)
    x, y = (sum(np.sin(turns * chance.uniform(0.2, 2) + chance.uniform(0, 6)) for _ in range(3)) for _ in range(2))
    points = np.column_stack([2 * size + turns * size / 7 + x * size / 8, 2.6 * size + y * size / 5])
    return cv2.polylines(ink, [points.astype(np.int32)], False, 255, chance.randint(1, 4), cv2.LINE_AA)


def worn(ink, stretch, chance, harshness=1.0):
    noise = np.random.default_rng(chance.getrandbits(32))
    ink = cv2.warpAffine(ink, np.float32([[1, 0, 0], [chance.gauss(0, 0.004), 1, 0]]), ink.shape[::-1])
    if chance.random() < 0.15:
        ink = cv2.dilate(ink, np.ones((2, chance.randint(2, 3)), np.uint8))
    ink = cv2.GaussianBlur(ink / np.float32(255), (0, 0), harshness * chance.choice([0.3, 0.5, 0.8, 1.2, 1.8]))
    ink = cv2.resize(ink, None, fx=stretch[0], fy=stretch[1], interpolation=cv2.INTER_AREA)
    ink = ink / max(ink.max(), 0.1) + noise.normal(0, harshness * chance.choice([0, 0.02, 0.05, 0.1]), ink.shape)
    if chance.random() < 0.25:
        ink = ink > chance.uniform(0.3, 0.6)
    dark, light = chance.choice([0, 0, 40, 100]), chance.choice([255, 255, 230, 190])
    grey = (light + (dark - light) * ink).clip(0, 255).astype(np.uint8)
    grey = 255 - grey if chance.random() < 0.07 else grey
    return cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, chance.randint(30, 95)])[1], 0)
