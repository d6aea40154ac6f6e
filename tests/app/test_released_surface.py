"""All that a released version offered to programs is still there. The files under released/ never change."""

import json
from pathlib import Path

import pytest

from tests.support import surface

RELEASES = sorted((Path(__file__).parent / "released").iterdir())
PROSE = {"description", "summary", "title", "version", "group"}


def broken_promises(released, now, path=""):
    """Keys and list members may be added, prose may be reworded, and a request may need fewer fields."""
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            if key == "required" and isinstance(value, list) and "/requestBody/" in path:
                yield from (f"{path} now requires {name}" for name in now.get(key, []) if name not in value)
            elif key not in now:
                yield f"{path}/{key} is gone"
            elif not (key in PROSE and isinstance(value, str)):
                yield from broken_promises(value, now[key], f"{path}/{key}")
    elif isinstance(released, list) and isinstance(now, list):
        for member in released:
            if all(any(broken_promises(member, other)) for other in now):
                yield f"{path} lacks {member}"
        if path.endswith("/required") and len(now) > len(released):
            yield f"{path} has grown"
    elif released != now:
        yield f"{path} was {released}, and is {now}"


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
async def test_flags_variables_routes_metrics_and_error_codes_are_kept(release, tmp_path):
    released = {path.stem: json.loads(path.read_text()) for path in release.glob("*.json")}
    now = json.loads(json.dumps(surface.command_line() | await surface.server(tmp_path)))
    assert released.keys() == now.keys()
    assert list(broken_promises(released, now)) == []


@pytest.mark.parametrize(
    "now, breaks",
    [
        ({"a": {"enum": [1, 2, 3], "required": ["x"], "title": "New"}, "b": 1}, False),
        ({"a": {"enum": [1], "required": ["x"], "title": "Old"}}, True),
        ({"a": {"enum": [1, 2], "required": ["x", "y"], "title": "Old"}}, True),
        ({"b": 1}, True),
    ],
)
def test_only_additions_pass_for_compatible(now, breaks):
    assert any(broken_promises({"a": {"enum": [1, 2], "required": ["x"], "title": "Old"}}, now)) == breaks


@pytest.mark.parametrize("now, breaks", [({}, False), ({"required": ["x"]}, False), ({"required": ["z"]}, True)])
def test_a_request_may_need_fewer_fields_but_no_others(now, breaks):
    assert any(broken_promises({"required": ["x", "y"]}, now, "/requestBody/schema")) == breaks
