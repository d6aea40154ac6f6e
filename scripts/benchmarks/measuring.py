"""What the benchmarks share: memory and CPU time of a process tree, and a choice of trials by name."""

import argparse
import json
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

Trial = Callable[[Path, argparse.Namespace], None]


def run_trials(parser: argparse.ArgumentParser, *trials: Trial) -> None:
    """Runs the trials named with --only, or all. Each gets a scratch folder and the arguments."""
    by_name = {trial.__name__: trial for trial in trials}
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{name}: {by_name[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](Path(scratch), arguments)


def report(line: str) -> None:
    print(f"  {line}", flush=True)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def tree(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def megabytes(pid: int) -> float:
    return sum(process.memory_info().rss for process in tree(pid)) / 2**20


def cpu_seconds(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in tree(pid))


class PeakMemory:
    """The highest resident megabytes of a process, of any one of its children, and of them all together."""

    def __init__(self, pid: int) -> None:
        self.parent = self.child = self.total = 0.0
        self._pid, self._done = pid, threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(0.2):
            with suppress(psutil.Error, OSError):
                parent, *children = map(_high_water_mark, tree(self._pid))
                self.parent, self.child = max(self.parent, parent), max([self.child, *children])
                self.total = max(self.total, megabytes(self._pid))


def _high_water_mark(process: psutil.Process) -> float:
    """Linux's own record, so that no peak falls between two looks."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024  # a zombie has none
