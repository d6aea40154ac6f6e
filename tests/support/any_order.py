"""Changes inputs and runs `ocrmill ocr` in any order, and checks that no good output is lost or mixed up."""

import itertools
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pikepdf
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support.documents import pdf_bytes, text_pdf
from tests.support.forked import ocrmill, process
from tests.support.running import OCRMILL, json_lines, wait_for

ROOTS, NAMES = st.sampled_from([0, 0, 1]), st.sampled_from(["a.pdf", "a.pdf", "sub/b.pdf"])
CHANGES = st.sampled_from(["touch", "touch", "ruin", "remove", "move"])
PASSWORD, OUT_OF_RANGE = ("--password", "sesame"), ("--pages", "9")
FLAGS = st.sampled_from(
    [(), PASSWORD, PASSWORD, OUT_OF_RANGE, ("--force",), ("--no-bboxes",), ("--format", "txt,hocr"), ("--pages", "1")]
)


class Runs(RuleBasedStateMachine):
    """Each content has a word of its own. An output may lose its word only to a later content of the same path."""

    def __init__(self, make_bucket):
        super().__init__()
        self.folder, self.bucket = Path(tempfile.mkdtemp()), make_bucket and make_bucket()
        self.roots, self.numbers = [self.folder / "first", self.folder / "second"], itertools.count()
        self.words = {}  # These are by the inputs' paths. A ruined file has None.
        self.locked = set()
        self.paths_of = {}  # These are the paths at which a run has seen each word.
        self.written = {}
        self.env = {"TMPDIR": str(self.folder)} | (self.bucket.env() if self.bucket else {})

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(is_locked=st.booleans())
    def begin(self, is_locked):
        self.write(0, "a.pdf", is_locked), self.write(1, "a.pdf", False)
        self.run(0, PASSWORD)

    @rule(root=ROOTS, name=NAMES, is_locked=st.booleans())
    def write(self, root, name, is_locked):
        path, word = self.roots[root] / name, f"word{next(self.numbers)}"
        lock = {"encryption": pikepdf.Encryption(user="sesame", owner="o")} if is_locked else {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pdf_bytes(text_pdf([f"{word} one", f"{word} two"], (300, 100)), **lock))
        self.words[path] = word
        self.locked |= {word} if is_locked else set()

    @rule(root=ROOTS, name=NAMES, change=CHANGES, flags=FLAGS)
    def change_and_run(self, root, name, change, flags):
        """A change shows only in the next run, so most come with one."""
        self.change(root, name, change)
        self.run(1 - root if change == "move" else root, flags)

    @rule(root=ROOTS, name=NAMES, change=CHANGES)
    def change(self, root, name, change):
        path, elsewhere = self.roots[root] / name, self.roots[1 - root] / name
        if path not in self.words:
            return
        if change == "touch":
            os.utime(path)
        elif change == "ruin":
            path.write_bytes(b"%PDF-1.4 ruined")
            self.words[path] = None
        elif change == "remove":
            path.unlink(), self.words.pop(path)
        else:
            elsewhere.parent.mkdir(parents=True, exist_ok=True)
            self.words[path.replace(elsewhere)] = self.words.pop(path)

    @rule(root=ROOTS, is_another_stick=st.booleans(), flags=FLAGS)
    def move_a_root(self, root, is_another_stick, flags):
        old, new = self.roots[root], self.folder / f"root{next(self.numbers)}"
        self.roots[root] = old.rename(new)
        for path in [path for path in self.words if path.is_relative_to(old)]:
            self.words[new / path.relative_to(old)] = self.words.pop(path)
        if is_another_stick:
            self.write(root, "a.pdf", False)
        self.run(root, flags)

    def command(self, root, flags):
        for path, word in self.words.items():
            if path.is_relative_to(self.roots[root]):
                self.paths_of.setdefault(word, set()).add(path)
        out = f"{self.bucket.url}/out" if self.bucket else "out"
        return ["ocr", self.roots[root], "--out", out, "--workers", 1, "--format", "txt", *flags]

    @rule(root=ROOTS, flags=FLAGS)
    def run(self, root, flags):
        result = ocrmill(*self.command(root, flags), cwd=self.folder, env=self.env)
        assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
        outputs = self.check()
        report = {Path(line["file"]): line for line in json_lines(self.read(".ocrmill/report.jsonl"))}
        for path, word in self.words.items():
            if path.is_relative_to(self.roots[root]):
                is_readable = word and flags != OUT_OF_RANGE and (word not in self.locked or flags == PASSWORD)
                assert report[path]["status"] == "ok" or not is_readable
                if report[path]["status"] == "ok":
                    pages = ["one"] if flags == ("--pages", "1") else ["one", "two"]
                    assert outputs[f"{report[path]['output']}.txt"] == "\f".join(f"{word} {n}\n" for n in pages)

    @rule(root=ROOTS, flags=FLAGS, moment=st.sampled_from(["a page is read", "an output is written"]))
    def kill(self, root, flags, moment):
        log, before = self.folder / f"batches{next(self.numbers)}", self.outputs()
        command = [*OCRMILL, *self.command(root, flags), "--batch-log", log]

        def has_come():
            return log.exists() and log.stat().st_size if moment == "a page is read" else self.outputs() != before

        with open(os.devnull, "w") as quiet, process(command, self.folder, self.env, stderr=quiet) as child:
            wait_for(lambda: child.poll() is not None or has_come())
            child.send_signal(signal.SIGKILL)
            child.wait()
        self.check()

    def read(self, name):
        return (self.bucket.get(f"out/{name}") if self.bucket else (self.folder / "out" / name).read_bytes()).decode()

    def outputs(self):
        out = self.folder / "out"
        on_disk = (str(path.relative_to(out)) for pattern in ("*.*.*", "sub/*") for path in out.glob(pattern))
        texts = {}
        for name in self.bucket.outputs() if self.bucket else on_disk:
            try:
                texts[name] = self.read(name)
            except Exception:  # A run that is about to be killed has just removed it.
                continue
        return texts

    def check(self):
        outputs = self.outputs()
        now = {name: set(re.findall(r"word\d+", text)).pop() for name, text in outputs.items()}
        for name, word in self.written.items():
            replacements = {self.words.get(path, word) for path in self.paths_of[word]} - {word}
            allowed = {word, *replacements, *[None] * bool(replacements)}
            assert now.get(name) in allowed, f"{name} had {word}, and has {now.get(name)}"
        self.written = now
        return outputs


def run_in_any_order(make_bucket, examples):
    limits = settings(max_examples=examples, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Runs(make_bucket), settings=limits)
