import json
import shutil

import pytest
from PIL import Image

from ocrmill.app.bench.trials import Trial, save_distinct_copy
from ocrmill.app.bench.verdict import verdict
from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import PageTask, Source
from tests.support.forked import ocrmill


def test_bench_compares_off_with_on_and_gives_a_verdict(tmp_path):
    shutil.copy(EXAMPLES / "line.png", tmp_path)
    flags = "--skip-text-detection --workers 1 --concurrency 1,8 --requests 8 --json r.json --plot r.png".split()
    result = ocrmill("bench", "line.png", *flags, cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    assert [trial["mean_batch_size"] for trial in report["trials"]] == [1, 1, 1, 8]
    assert result.stdout.strip().endswith(report["verdict"]) and Image.open(tmp_path / "r.png").width > 500


@pytest.mark.parametrize(
    "speed, engine, words", [(3.0, "vllm", "3.0x"), (1.05, "embedded", "No gain (1.05x), because a lone page")]
)
def test_the_verdict_is_honest(speed, engine, words):
    trials = [Trial(batching, 8, 8, 0, speed if batching else 1.0, 1, 1, 1, 8) for batching in (False, True)]
    assert words in verdict(trials, engine, workers=2)


def test_benchmark_copies_differ_so_that_no_cache_can_answer(tmp_path):
    for name in ("a.png", "b.png"):
        save_distinct_copy(PageTask(Source(EXAMPLES / "line.png"), 1), tmp_path / name)
    assert (tmp_path / "a.png").read_bytes() != (tmp_path / "b.png").read_bytes()
