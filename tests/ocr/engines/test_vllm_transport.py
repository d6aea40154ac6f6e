import pytest

from ocrmill.ocr.engines.vllm.limit import InFlightLimit
from ocrmill.ocr.engines.vllm.stream import is_looping


@pytest.mark.parametrize(
    "text, looping",
    [
        ("Intro. " + "The same sentence again. " * 60, True),
        (
            "".join(f"<text><loc_1><loc_{y}><loc_9><loc_{y + 5}>The same line, lower down.</text>" for y in range(60)),
            True,
        ),
        ("Chapter one " + ". " * 300, False),
        ("<tr><td></td><td></td><td></td></tr>" * 60, False),
        ("<ecel>" * 2000, True),
        (
            "".join(
                f"<tr><td>Row {row}</td><td>0.00</td><td>0.00</td><td>0.00</td><td>0.00</td></tr>" for row in range(200)
            ),
            False,
        ),
    ],
    ids=["sentence", "moving box", "dot leader", "empty rows", "endless cells", "repetitive table"],
)
def test_loops_are_told_from_pages_that_repeat_themselves(text, looping):
    assert is_looping(text, patience=1) == looping


@pytest.mark.parametrize("seats", [1, 8, 32, 256])
def test_the_limit_settles_a_little_above_the_servers_seats(seats):
    limit = InFlightLimit(None)
    for _ in range(40):
        running = min(seats, limit.value)
        limit.observe(running, limit.value - running, limit.value, is_full=True)
    assert seats < limit.value <= seats * 1.15 + 2


def test_the_limit_does_not_run_away_when_pages_never_reach_the_server():
    limit = InFlightLimit(None)
    for _ in range(40):
        limit.observe(4, 0, 4, is_full=True)
    assert limit.value == 24
