"""Functions for a worker, most of which misbehave. A fresh worker imports this, so it must stay light."""

import hashlib
import os
import pickle
import signal
import time
from pathlib import Path

import psutil

from ocrmill.ocr.workers import kept_open


def read_once(folder: Path, read_page, models, task, threads=1):
    """Calls `read_page` for a picture that is new to the folder, and otherwise gives the result kept there."""
    asked = repr((models, task.number, task.options, task.use_text_layer)).encode() + task.source.path.read_bytes()
    kept = folder / hashlib.sha256(asked).hexdigest()
    if not kept.exists():
        kept.write_bytes(pickle.dumps(read_page(models, task, threads)))
    return pickle.loads(kept.read_bytes())


def crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def crash_once(marker: Path):
    if not marker.exists():
        marker.touch()
        crash()
    return "survived"


def crash_then_wait(marker: Path, gate: Path):
    crash_once(marker)
    gate.read_text()


def be_killed():
    os.kill(os.getpid(), signal.SIGKILL)


def hang():
    time.sleep(3600)


def note_and_hang(notes: Path):
    with notes.open("a") as file:
        file.write("called\n")
    hang()


def ignoring_its_arguments(function, *_):
    return function()


def fail():
    raise ValueError


def use_and_free(megabytes):
    """Gives the resident bytes at the peak, and has the worker rest as soon as it is idle."""
    kept_open.UNUSED_SECONDS = 0
    _held = [b"x" * 2**20 for _ in range(megabytes)]
    return psutil.Process().memory_info().rss


def swell():
    hoard = []
    while len(hoard) < 100:
        hoard.append(b"x" * 2**24)
    hang()
