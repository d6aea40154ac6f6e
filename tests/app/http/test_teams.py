import asyncio
import json
import logging
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ocrmill.app import teams
from ocrmill.ocr import OcrmillError
from ocrmill.timing.logs import _Formatter
from tests.support.documents import encoded, numbered_pdf, tagged_image
from tests.support.engines import HeldEngine
from tests.support.running import code_of, serving, until

TEAMS = """
metrics_keys = ["scraper"]

[teams.legal]
keys = ["legal-1", "legal-2"]
disk_quota_mb = 1
share = 3

[teams.sales]
keys = ["sales-1"]
"""


def key(text):
    return {"Authorization": f"Bearer {text}"}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(teams, "_LOOK_SECONDS", 0.01)
    (tmp_path / "teams.toml").write_text(TEAMS)
    return tmp_path / "teams.toml"


async def sample(served, name, **labels):
    families = text_string_to_metric_families((await served.http.get("/metrics", headers=key("scraper"))).text)
    samples = (each for family in families for each in family.samples if each.name == name)
    return sum(each.value for each in samples if each.labels.items() >= labels.items())


async def answers(served, path, held_key, status):
    return (await served.http.get(path, headers=key(held_key))).status_code == status


async def test_a_rotated_key_keeps_its_jobs_and_a_faulty_file_changes_nothing(tmp_path, file, caplog):
    async with serving(tmp_path / "data", HeldEngine(), teams_file=file) as served:
        path = (await served.post("/jobs", numbered_pdf(1), headers=key("legal-1"))).headers["Location"]
        assert await answers(served, path, "legal-2", 200) and await answers(served, path, "sales-1", 404)
        assert (await served.http.get("/jobs")).status_code == 401
        file.write_text(TEAMS.replace("legal-1", "legal-3"))
        await until(lambda: answers(served, path, "legal-3", 200))
        assert await answers(served, path, "legal-1", 401)
        for spoil in (lambda: file.write_text(TEAMS + "share = "), lambda: file.write_text(""), file.unlink):
            caplog.clear()
            spoil()
            await until(lambda: "The teams stay as they were" in caplog.text)
            assert await answers(served, path, "legal-3", 200) and not await sample(served, "ocrmill_teams_file_ok")
        file.write_text(TEAMS)
        await until(lambda: answers(served, path, "legal-1", 200))
        assert await sample(served, "ocrmill_teams_file_ok") == 1


async def test_keys_bring_what_they_stored_as_api_keys_into_their_team(tmp_path, file):
    async with serving(tmp_path / "data", HeldEngine(), api_key=["legal-1", "legal-2", "alone"]) as served:
        for each in ("legal-1", "legal-2", "alone"):
            await served.post("/jobs", numbered_pdf(2), headers=key(each) | {"Idempotency-Key": "same"})
        await served.post("/v1/files", b"content", headers=key("legal-1"), purpose="ocr")
    async with serving(tmp_path / "data", HeldEngine(), teams_file=file):
        pass
    file.write_text(TEAMS.replace("legal-", "new-"))
    async with serving(tmp_path / "data", HeldEngine(is_open=True), teams_file=file, api_key=["alone"]) as served:
        jobs = {each: (await served.http.get("/jobs", headers=key(each))).json()["jobs"] for each in ("new-1", "alone")}
        assert [len(each) for each in jobs.values()] == [2, 1]
        assert (await served.http.get("/v1/files", headers=key("new-2"))).json()["total"] == 1
        for job in jobs["new-1"]:
            await served.http.get(f"/jobs/{job['id']}/pages", headers=key("new-1"))
        assert await sample(served, "ocrmill_pages_total", team="legal") == 4


async def test_a_metrics_key_reads_only_metrics_and_a_team_sees_only_itself(tmp_path, file):
    settings = {"teams_file": file, "api_key": ["operator"], "batch_log": tmp_path / "batches"}
    async with serving(tmp_path / "data", engine := HeldEngine(is_open=True), **settings) as served:
        for path in ("/stats", "/jobs", "/docs", "/v1/files", "/metrics/"):
            assert code_of(await served.http.get(path, headers=key("scraper"))) == (403, "forbidden_key")
        assert code_of(await served.post("/ocr", numbered_pdf(1), headers=key("scraper"))) == (403, "forbidden_key")
        assert code_of(await served.http.get("/metrics", headers=key("sales-1"))) == (403, "forbidden_key")
        for each in ("legal-1", "sales-1"):
            await served.post("/ocr", numbered_pdf(2), headers=key(each))
        engine.model, engine.down = f"{tmp_path}/models/surya", f"See {tmp_path}/vllm.log."
        stats = await served.http.get("/stats?batches=9", headers=key("sales-1"))
        assert not any(text in stats.text for text in (str(tmp_path), "legal", "settings", "max_batch_size"))
        assert stats.json()["team"].items() >= {"name": "sales", "pages": 2, "quota_bytes": None}.items()
        whole = (await served.http.get("/stats", headers=key("operator"))).json()
        assert whole["teams"].keys() == {"legal", "sales"} and whole["settings"]["teams_file"] == str(file)


async def test_a_team_fills_only_its_own_quota_and_is_told(tmp_path, file):
    content = numbered_pdf(1) + bytes(600_000)
    async with serving(tmp_path / "data", HeldEngine(), teams_file=file) as served:

        async def bottleneck(held_key):
            return (await served.http.get("/stats", headers=key(held_key))).json()["bottleneck"]

        first = await served.post("/jobs", content, headers=key("legal-1"))
        for path in ("/jobs", "/v1/files"):
            refused = await served.post(path, content, headers=key("legal-2"))
            assert code_of(refused) == (507, "disk_full") and "the team legal" in refused.text
        assert (await served.post("/jobs", content * 2, headers=key("sales-1"))).status_code == 202
        assert "no room" in await bottleneck("legal-1") and "no room" not in await bottleneck("sales-1")
        assert await sample(served, "ocrmill_refusals_total", team="legal", code="disk_full") == 2
        assert await sample(served, "ocrmill_stored_bytes", team="legal") == len(content)
        assert await sample(served, "ocrmill_team_quota_bytes") == 2**20
        await served.http.delete(first.headers["Location"], headers=key("legal-1"))
        assert "no room" not in await bottleneck("legal-1")
        assert (await served.post("/jobs", content, headers=key("legal-2"))).status_code == 202


async def test_a_full_quota_of_the_whole_server_shows(tmp_path):
    async with serving(tmp_path, HeldEngine(), disk_quota_mb=1) as served:
        for status in (200, 507):
            assert (await served.post("/v1/files", bytes(600_000), purpose="ocr")).status_code == status
        assert (await served.http.get("/readyz")).json().items() >= {"status": "degraded", "code": "disk_full"}.items()
        said = (await served.http.get("/stats")).json()["bottleneck"]
        assert "--disk-quota-mb" in said and "idle" not in said


@pytest.mark.parametrize("seats", [1, 8])
async def test_teams_get_the_engine_by_their_shares(tmp_path, file, seats):
    async with serving(tmp_path / "data", engine := HeldEngine(seats), teams_file=file) as served:
        jobs = [
            (await served.post("/jobs", numbered_pdf(400), headers=key(each))).json() for each in ("legal-1", "sales-1")
        ]

        def is_saturated():
            waiting = {entry.tenant for entry in served.service.batcher.scheduler.entries(bulk=True)}
            return len(waiting) == 2 and sum(not event.is_set() for event in engine.held.values()) == seats

        for _ in range(160):  # Each page ends only once both teams have more waiting, as with a real engine.
            await until(is_saturated)
            await engine.end_pages(1)
        counts = Counter(task.source.path.parent.name for task in engine.started[seats:])
        assert counts[jobs[0]["id"]] / counts[jobs[1]["id"]] == pytest.approx(3, rel=0.15)


async def test_counts_logs_and_spans_name_the_team(tmp_path, file, vllm, spans, caplog):
    caplog.set_level(logging.INFO, "ocrmill")
    caplog.handler.setFormatter(_Formatter(as_json=True))
    async with serving(tmp_path / "data", teams_file=file, vllm_url=[vllm.url], verify="off") as served:
        picture = encoded(tagged_image(1))
        await served.post("/ocr", picture, headers=key("legal-1"))
        path = (await served.post("/jobs", picture, headers=key("sales-1"))).headers["Location"]
        await asyncio.gather(served.http.get(f"{path}/pages", headers=key("sales-1")), served.http.get("/nowhere"))
        for team, kind in (("legal", "interactive"), ("sales", "bulk")):
            assert await sample(served, "ocrmill_pages_total", team=team, **{"class": kind}) == 1
            assert await sample(served, "ocrmill_tokens_total", team=team) > 0
        asked = {"method": "GET", "route": "/jobs/{id}/pages", "status": "200", "team": "sales"}
        assert await sample(served, "ocrmill_http_requests_total", **asked) == 1
        assert await sample(served, "ocrmill_http_requests_total", route="other", status="401") == 1
    named = {(span.name, span.attributes.get("team")) for span in spans.get_finished_spans() if span.name != "batch"}
    assert named >= {
        ("POST /ocr", "legal"),
        ("vllm_request", "legal"),
        ("job_file", "sales"),
        ("vllm_request", "sales"),
    }
    assert all(team for _, team in named)
    logged = {line["message"][:9]: line.get("team") for line in map(json.loads, caplog.text.splitlines())}
    assert (logged["POST /ocr"], logged[f"Job {path[6:11]}"]) == ("legal", "sales")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[teams.a]\nkey = ["hunter2"]', "teams.a: An entry is misspelt or misplaced. Give only keys"),
        ('hunter2 = "new"', "Give only metrics_keys"),
        ('[teams.a]\nkeys = "hunter2"', "teams.a.keys: Input should be a valid list"),
        ('[teams.a]\nkeys = ["hunter2 x"]', "without spaces"),
        ("[teams.a]\nkeys = [hunter2]", "line 2"),
        ("[teams.a]\nkeys = []\nshare = 0", "teams.a.share"),
        ('[teams.a]\nkeys = ["hunter2"]\n[teams.b]\nkeys = ["hunter2"]', "a and b have a key in common"),
        ('metrics_keys = ["hunter2"]\n[teams.b]\nkeys = ["hunter2"]', "metrics_keys and b have"),
        ('[teams.""]\nkeys = []', "name has 1 to 64"),
    ],
)
def test_a_fault_is_named_and_no_key_is(file, text, said):
    file.write_text(text)
    with pytest.raises(OcrmillError, match=said) as raised:
        teams.Teams(file).load()
    assert "hunter2" not in raised.value.message


def test_a_file_from_windows_is_the_same(file):
    file.write_bytes(TEAMS.replace("\n", "\r\n").encode("utf-8-sig"))
    (loaded := teams.Teams(file)).load()
    assert teams.team_of(loaded.holder_of("legal-2")) == "legal"
