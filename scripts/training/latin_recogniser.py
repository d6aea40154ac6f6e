"""Distils the bundled recogniser into a small one for Latin print, and writes that into the package.

    python -m scripts.training.latin_recogniser

The student is the teacher with most of its stem's and its mixers' channels dropped, ReLU for GELU, and a head of
Latin classes and one class for all else. Each layer is refitted in turn, and then the whole is trained: first on the
teacher's probabilities, then on its text. Last, its backbone is quantised. Its lines are rendered from the word lists
inside Tesseract's models (Apache-2.0), in the fonts that are installed. It needs PyTorch, about an hour of one core,
and from Debian:

    tesseract-ocr-{ara,ces,chi-sim,deu,ell,fas,fra,heb,hin,hun,jpn,kor,pol,por,ron,rus,tha,tur,ukr,vie} libfribidi0
    fonts-{noto-core,noto-cjk,noto-mono,dejavu-core,dejavu-extra,liberation,liberation2,freefont-ttf,urw-base35}
    fonts-{open-sans,comic-neue,cmu,dkg-handwriting,dancingscript,paratype,ebgaramond,lmodern,texgyre,oldstandard}
    fonts-{linuxlibertine,crosextra-carlito,crosextra-caladea,roboto-unhinted,lato,ocr-b,inconsolata,sil-charis}
    fonts-{stix,vollkorn,junicode,cantarell,go,courier-prime,league-spartan,clear-sans,cabin,cardo,anonymous-pro}
    fonts-{routed-gothic,century-catalogue} fonts-adf-{accanthis,baskervald,gillius,universalis,romande,verana}
"""

import argparse
import copy
import io
import random
import string
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from ocrmill.ocr.recognise.ppocr.files import bundled, characters_of
from scripts.training.latin_lines import latin_line
from scripts.training.ppocr_network import Recogniser, with_weights
from scripts.training.pruning import pruned_backbone, size_of
from scripts.training.quantising import quantised

# The teacher seldom saw the Latin letters beyond these, so words with them are best left to it.
KNOWN = string.ascii_letters + string.digits + string.punctuation + "‘’“”«»–—•·°§©®€£×±"
KNOWN += "ßàáâãäåæçèéêëìíîïñòóôõöøùúûüÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜ"
OTHER = "\ufffd"
PROTOTYPES = 64  # No one row of the head can stand for all other classes, so the likeliest of them are summed.
BATCH_WIDTH, STEP = 3200, 8
FEATURE_WEIGHT = 0.5


class Batch(NamedTuple):
    pixels: torch.Tensor
    is_foreign: torch.Tensor  # This is for each step.
    features: torch.Tensor  # These are what the teacher's head is given.
    probabilities: torch.Tensor

    @property
    def planes(self):
        return self.pixels / 127.5 - 1


class Head(nn.Module):
    def __init__(self, head, known, others):
        super().__init__()
        self.linear = with_weights(nn.Linear(1, 1), head.weight[known + others], head.bias[known + others])
        self.count = len(known)

    def forward(self, x):
        logits = self.linear(x)
        return torch.cat([logits[..., : self.count], logits[..., self.count :].logsumexp(-1, keepdim=True)], -1)


def grouped(lines):
    """Groups lines of about one width, which waste little padding."""
    groups = [[]]
    for line in sorted(lines, key=lambda line: line[0].shape[1]):
        if (len(groups[-1]) + 1) * line[0].shape[1] > BATCH_WIDTH and groups[-1]:
            groups.append([])
        groups[-1].append(line)
    return groups


@torch.no_grad()
def labelled(teacher, known, group, usage):
    """Asks the teacher about some lines, and adds up in `usage` how much of each class it saw."""
    width = group[-1][0].shape[1] + -group[-1][0].shape[1] % 16
    pixels = torch.tensor(np.stack([np.pad(crop, ((0, 0), (0, width - crop.shape[1])), "edge") for crop, _ in group]))
    is_foreign = torch.zeros(len(group), width // STEP, dtype=bool)
    for row, (_, spans) in enumerate(group):
        for start, end in spans:
            is_foreign[row, max(0, round(start / STEP)) : round(end / STEP)] = True
    features = teacher.neck(teacher.backbone(pixels[:, None] / 127.5 - 1))
    every = teacher.head(features).softmax(-1)
    usage += every.sum((0, 1))
    own = every[..., known] * ~is_foreign[..., None]
    probabilities = torch.cat([own, (1 - own.sum(-1, keepdim=True)).clamp(min=0)], -1)
    return Batch(pixels[:, None], is_foreign, features.half(), probabilities.half())


def step_loss(student, batch):
    """Measures how far the student's probabilities and features are from the teacher's, step by step."""
    features = student.neck(student.backbone(batch.planes))
    guess, wanted = student.head(features).log_softmax(-1), batch.features.float()
    divergence = functional.kl_div(guess, batch.probabilities.float(), reduction="none").sum(-1)
    distance = (features - wanted).square().mean(-1) / wanted.var((0, 1)).mean()
    return divergence.mean() + FEATURE_WEIGHT * (distance * ~batch.is_foreign).mean()


def text_loss(student, batch):
    """Measures CTC's loss on the teacher's text, wherever along the line the student marks each letter.

    The teacher's choice between two neighbouring steps is arbitrary. A student that learns only the steps hedges
    between them, and so seems unsure of letters that it knows.
    """
    texts = [(classes := row.argmax(-1).unique_consecutive())[classes > 0] for row in batch.probabilities]
    guess = student(varied(batch.planes)).log_softmax(-1).transpose(0, 1)
    lengths = [len(guess)] * len(texts), [len(text) for text in texts]
    loss = functional.ctc_loss(guess, torch.cat(texts), *lengths, reduction="sum", zero_infinity=True)
    return loss / sum(lengths[0])


def varied(planes):
    """Stretches and shifts the lines a little, so that they are not learnt by heart."""
    stretch, shift, contrast = torch.rand(3).tolist()
    width = round(planes.shape[3] * (0.92 + 0.2 * stretch))
    planes = functional.interpolate(planes, (planes.shape[2], width), mode="bilinear")
    before = round(4 * shift)
    return functional.pad(planes, (before, -(before + width) % STEP, 0, 0), "replicate") * (1 - 0.25 * contrast)


def train(student, loss_of, batches, held_out, epochs, rate):
    """Adam's steps have one size, and the layers' weights do not, so each layer's rate follows its own."""
    for name, weights in student.named_parameters():
        weights.requires_grad = "depthwise" not in name  # Their gradients cost the most, and gain the least.
    groups = [{"params": [one], "lr": rate * size_of(one)} for one in student.parameters() if one.requires_grad]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    order = [batch for epoch in range(epochs) for batch in random.Random(epoch).sample(batches, len(batches))]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(step / 50, 1 - step / len(order)))
    for step, batch in enumerate(order):
        if step % 250 == 0:
            report(step, student, loss_of, held_out)
        loss_of(student, batch).backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    report(len(order), student, loss_of, held_out)


@torch.no_grad()
def report(step, student, loss_of, held_out):
    loss = torch.stack([loss_of(student, batch) for batch in held_out]).mean()
    print(f"Step {step}: the {loss_of.__name__} on held-out lines is {loss:.4f}.", flush=True)


def export(student, characters, batches, path):
    network, data = nn.Sequential(copy.deepcopy(student), nn.Softmax(-1)).eval(), io.BytesIO()
    names = {"input_names": ["line"], "output_names": ["steps"], "dynamic_axes": {"line": {3: "w"}, "steps": {1: "s"}}}
    torch.onnx.export(network, (torch.zeros(1, 1, 32, 64),), data, dynamo=False, opset_version=17, **names)
    lines = [planes[None].numpy() for batch in batches for planes in batch.planes]
    model = quantised(onnx.load_from_string(data.getvalue()), lines)
    onnx.helper.set_model_props(model, {"character": "\n".join(characters)})
    model.doc_string = "Distilled for ocrmill from PaddlePaddle's PP-OCRv6_rec_small. Both are under Apache-2.0."
    onnx.save(model, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[2] / "ocrmill/ocr/recognise/ppocr/latin.onnx"
    )
    given = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    teacher = Recogniser().to(memory_format=torch.channels_last).requires_grad_(False)
    alphabet = ["", *characters_of(bundled("rec")), " "]
    known, usage = [alphabet.index(char) for char in ["", " ", *KNOWN]], torch.zeros(len(alphabet))
    groups = grouped([latin_line(seed) for seed in range(given.lines)])
    random.Random(0).shuffle(groups)
    batches = [labelled(teacher, known, group, usage) for group in groups]
    held_out, fitted = batches[:15], batches[15:]
    usage[known] = 0
    student = copy.deepcopy(teacher)
    student.head = Head(teacher.head, known, usage.topk(PROTOTYPES).indices.tolist())
    student.backbone = pruned_backbone(teacher.backbone, [batch.planes for batch in fitted[:150]])
    student.to(memory_format=torch.channels_last)
    train(student, step_loss, fitted, held_out, epochs=3, rate=0.008)
    train(student, text_loss, fitted, held_out, epochs=2, rate=0.003)
    export(student, [" ", *KNOWN, OTHER], fitted[:50], given.out)


if __name__ == "__main__":
    main()
