"""Pages with barcodes, as a sheet feeder gives them."""

import random

import numpy as np
import zxingcpp
from PIL import Image, ImageFilter

FORMATS = ("Code39", "Code128", "EAN13", "ITF", "QRCode", "DataMatrix", "PDF417", "Aztec")


def code_image(text, format="Code39", module=3, height=None):
    """`module` is the width of the thinnest bar in pixels, and `height` that of a linear code."""
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, format))
    image = Image.fromarray(np.array(zxingcpp.write_barcode_to_image(code)))
    fine = image.resize((image.width * 8, image.height * 8), Image.Resampling.NEAREST)
    return fine.resize((round(image.width * module), height or round(image.height * module)), Image.Resampling.BOX)


def scanned(page, seed, most_skew=6.0, may_turn=True):
    """Skews, blurs and dirties a page, and turns half of them upside down."""
    chance = random.Random(seed)
    angle = chance.uniform(-most_skew, most_skew) + 180 * (may_turn and chance.random() < 0.5)
    page = page.rotate(angle, Image.Resampling.BILINEAR, fillcolor=255)
    pixels = np.asarray(page.filter(ImageFilter.GaussianBlur(chance.uniform(0.2, 0.7))), np.float32)
    ink, paper = chance.uniform(10, 90), chance.uniform(215, 255)
    pixels = ink + pixels * (paper - ink) / 255 + np.random.default_rng(seed).normal(0, 4, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def separator_sheet(seed, value="PATCHT", size=(1654, 2339), format="Code39"):
    chance = random.Random(seed)
    code = code_image(value, format, chance.uniform(3, 9) * size[0] / 1654, round(chance.uniform(0.03, 0.2) * size[1]))
    sheet = Image.new("L", size, 255)
    sheet.paste(code, ((size[0] - code.width) // 2, round(chance.uniform(0.15, 0.6) * size[1])))
    return scanned(sheet, seed)
