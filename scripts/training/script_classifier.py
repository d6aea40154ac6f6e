"""Trains the classifier that tells a line's script, and writes its weights into the package.

    python -m scripts.training.script_classifier

It is a small network on the bundled recogniser's features. Its lines are rendered from the word lists inside
Tesseract's models (Apache-2.0), in the fonts that are installed. It needs, from Debian:

    tesseract-ocr-all libfribidi0 fonts-noto-core fonts-noto-cjk fonts-dejavu-core fonts-liberation2
    fonts-freefont-ttf fonts-indic fonts-thai-tlwg fonts-kacst fonts-hosny-amiri fonts-sil-scheherazade culmus
    fonts-nanum fonts-unfonts-core fonts-paratype fonts-khmeros fonts-lao fonts-sil-padauk fonts-sil-abyssinica
    fonts-bpg-georgian fonts-tibetan-machine fonts-lklug-sinhala fonts-urw-base35 fonts-open-sans fonts-comic-neue
    fonts-cmu fonts-dkg-handwriting fonts-dancingscript fonts-arphic-ukai
"""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from ocrmill.ocr.languages import HAN, LATIN, VIETNAMESE
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.ppocr.recognition import FAST_STRETCH, pad_strip
from ocrmill.ocr.networks.script_classifier import CLASSES, NO_SCRIPT, WEIGHTS
from scripts.training.rendered_lines import rendered_line

# Most pages are Latin or Chinese, and must not be taken for anything else. Look-alikes need more examples too.
SHARES = dict.fromkeys(CLASSES, 1.0) | {LATIN: 12, HAN: 4, NO_SCRIPT: 2, "Cyrillic": 4, "Greek": 2.5, VIETNAMESE: 2.5}
SHARES |= dict.fromkeys(("Arabic", "Hebrew", "Hangul", "Devanagari", "Thai"), 2)
UPSIDE_DOWN = 0.25
STEPS_PER_LINE = 14
HIDDEN, EPOCHS, BATCH = 128, 14, 512


def examples(seed):
    """Gives the features and the classes of some steps of one line."""
    chance = random.Random(seed)
    (script,) = chance.choices(list(SHARES), list(SHARES.values()))
    pixels, quad, spans = rendered_line(script, chance)
    is_turned = chance.random() < UPSIDE_DOWN
    network = load_models(None).fast
    strip = Crop(pixels, quad).turned(2 * is_turned).strip(network.height, FAST_STRETCH)
    crop, width = pad_strip(strip), strip.shape[1]
    features = network(crop)[-2][:, 0].T
    places = (np.arange(len(features)) + 0.5) * crop.shape[1] / len(features) / width
    classes = np.zeros(len(features), int)
    for start, end, name in spans:
        start, end = (1 - end, 1 - start) if is_turned else (start, end)
        classes[(start <= places) & (places <= end)] = CLASSES.index(name) + len(CLASSES) * (is_turned and bool(name))
    chosen = chance.sample(range(len(features)), min(STEPS_PER_LINE, len(features)))
    return features[chosen].astype(np.float16), classes[chosen]


def train(features, classes):
    """Fits two layers by AdamW with dropout, and folds the scaling of the features into the first."""
    chance = np.random.default_rng(0)
    mean, spread = features[::10].mean(axis=0, dtype=np.float32), features[::10].astype(np.float32).std(axis=0) + 1e-3
    shapes = (features.shape[1], HIDDEN), (HIDDEN,), (HIDDEN, 2 * len(CLASSES)), (2 * len(CLASSES),)
    layers = [chance.standard_normal(shape, np.float32) * (len(shape) - 1) / shape[0] ** 0.5 for shape in shapes]
    moments = [[np.zeros_like(layer), np.zeros_like(layer)] for layer in layers]
    batches = [
        b for _ in range(EPOCHS) for b in np.array_split(chance.permutation(len(classes)), len(classes) // BATCH)
    ]
    for step, batch in enumerate(batches, 1):
        kept = chance.integers(10, size=(len(batch), len(mean)), dtype=np.uint8) > 0
        inputs = (features[batch] - mean) / spread * kept / np.float32(0.9)
        hidden = np.maximum(inputs @ layers[0] + layers[1], 0)
        logits = hidden @ layers[2] + layers[3]
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(batch)), classes[batch]] -= 1
        back = error @ layers[2].T * (hidden > 0)
        gradients = inputs.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)
        rate = 3e-3 * min(step / 200, 1 - step / len(batches))
        for layer, gradient, (first, second) in zip(layers, gradients, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            layer -= rate * (first / (np.sqrt(second) + 1e-6) + 0.05 * layer)
    return [layers[0] / spread[:, None], layers[1] - (mean / spread) @ layers[0], *layers[2:]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=30_000)
    count = parser.parse_args().lines
    with ProcessPoolExecutor() as pool:
        lines = list(pool.map(examples, range(count), chunksize=100))
    held_out, fitted = lines[: count // 20], lines[count // 20 :]
    layers = train(*map(np.concatenate, zip(*fitted, strict=True)))
    np.savez_compressed(WEIGHTS, *(layer.astype(np.float16) for layer in layers))
    features, classes = map(np.concatenate, zip(*held_out, strict=True))
    guesses = (np.maximum(features @ layers[0] + layers[1], 0) @ layers[2] + layers[3]).argmax(axis=1)
    for index, name in enumerate(CLASSES):
        own = classes % len(CLASSES) == index
        print(f"{name or 'no script':12} {(guesses[own] == classes[own]).mean():.1%} of held-out steps are right")


if __name__ == "__main__":
    main()
