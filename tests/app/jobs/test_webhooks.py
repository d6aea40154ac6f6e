import pytest

from ocrmill.app.jobs.webhooks import allowed_url
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import code_of, free_port, serving, until
from tests.support.webhooks import SECRET, receiving


def allowing(data_dir, *urls, engine=None):
    return serving(data_dir, engine or HeldEngine(is_open=True), allow_webhook=list(urls), webhook_secret=SECRET)


async def submit(served, url):
    return (await served.post("/jobs", numbered_pdf(2), webhook_url=url)).json()


async def webhook_when(served, job, **wanted):
    state = {}

    async def has_come():
        state.update((await served.http.get(f"/jobs/{job['id']}")).json()["webhook"])
        return state.items() >= wanted.items()

    await until(has_come)
    return state


async def test_a_receiver_that_fails_twice_gets_one_signed_message_and_no_redirect_is_followed(tmp_path):
    engine = HeldEngine()
    async with receiving(500, 307) as receiver, allowing(tmp_path, receiver.url, engine=engine) as served:
        job = await submit(served, f"{receiver.url}/hook?box=17")
        assert job["webhook"]["status"] == "waiting"
        engine.open()
        assert "Redirects are not followed" in (await webhook_when(served, job, attempts=2))["error"]
        assert (await webhook_when(served, job, status="delivered"))["attempts"] == 3
        first, second, third = receiver.heard
        assert first == second == third and (first.path, first.message["type"]) == ("/hook", "job.done")
        assert first.message["data"].items() >= {"id": job["id"], "status": "done", "pages_done": 2}.items()
        assert SECRET[6:] not in (await served.http.get("/stats")).text

        await served.http.post(f"/jobs/{job['id']}/retry")
        await until(lambda: len(receiver.heard) == 4)
        assert receiver.heard[3].id != first.id


async def test_a_delivery_outlasts_a_restart_and_is_not_repeated_after_another(tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    async with allowing(tmp_path, url) as served:
        job = await submit(served, f"{url}/hook")
        assert "cannot be reached" in (await webhook_when(served, job, attempts=1))["error"]
    async with receiving(port=port) as receiver:
        async with allowing(tmp_path, url) as served:
            await webhook_when(served, job, status="delivered")
        async with allowing(tmp_path, url) as served:
            await webhook_when(served, later := await submit(served, f"{url}/hook"), status="delivered")
        assert [each.message["data"]["id"] for each in receiver.heard] == [job["id"], later["id"]]


async def test_an_address_that_is_no_longer_listed_or_is_gone_is_given_up(tmp_path):
    async with receiving(410) as receiver:
        async with allowing(tmp_path, receiver.url, engine=HeldEngine()) as served:
            jobs = [await submit(served, f"{receiver.url}/{path}") for path in ("old", "gone")]
        async with allowing(tmp_path, f"{receiver.url}/gone") as served:
            errors = [(await webhook_when(served, job, status="failed"))["error"] for job in jobs]
        assert "no longer allowed" in errors[0] and "410" in errors[1] and len(receiver.heard) == 1


async def test_a_slow_receiver_holds_up_nothing(tmp_path):
    async with receiving() as slow, receiving() as quick, allowing(tmp_path, slow.url, quick.url) as served:
        jobs = [await submit(served, f"{slow.url}/slow") for _ in range(20)]
        await webhook_when(served, await submit(served, f"{quick.url}/hook"), status="delivered")
        assert (await webhook_when(served, jobs[0], status="pending"))["attempts"] == 0
        assert (await served.http.delete(f"/jobs/{jobs[0]['id']}")).status_code == 204


async def test_an_address_that_is_not_listed_is_refused_at_submission(tmp_path):
    async with serving(tmp_path, HeldEngine()) as served:
        reply = await served.post("/jobs", numbered_pdf(1), webhook_url=f"{served.url}/hook")
        assert code_of(reply) == (422, "bad_field") and "--allow-webhook" in reply.text
        assert (await served.http.get("/jobs")).json()["jobs"] == []


LISTED = ["https://app.test/hooks/", "http://one.test:8080/done", "http://two.test/done?key=1"]


@pytest.mark.parametrize(
    "url",
    ["HTTPS://App.Test:443/hooks/a?b=c", "http://one.test:8080/x/../done?job=2#top", "http://two.test:80/done?key=1"],
)
def test_the_same_address_written_otherwise_is_allowed(url):
    assert allowed_url(url, LISTED).path in ("/hooks/a", "/done")


@pytest.mark.parametrize(
    "url",
    [
        "http://app.test/hooks/a",
        "https://app.test:8443/hooks/a",
        "https://app.test.other.test/hooks/a",
        "https://app.test@other.test/hooks/a",
        "https://user@app.test/hooks/a",
        "https://other.test\\@app.test/hooks/a",
        "https://app.test/hooksx",
        "https://app.test/hooks/../admin",
        "https://app.test/hooks/%2e%2e/admin",
        "https://app.test/hooks/..%2fadmin",
        "https://app.test/hooks/%252e%252e/admin",
        "https://app.test/hooks/..;/admin",
        "http://one.test:8080/done/more",
        "http://two.test/done?key=2",
        "https://app.test:99999/hooks/a",
        "/hooks/a",
        "https://[",
    ],
)
def test_any_other_is_refused(url):
    with pytest.raises(OcrmillError, match="none of the server's"):
        allowed_url(url, LISTED)


def test_the_query_is_sent_as_it_was_given():
    assert allowed_url("https://app.test/hooks/a?x=%2F&y=a b", LISTED).raw_query_string == "x=%2F&y=a%20b"


@pytest.mark.parametrize(
    "secret", [None, "hunter2", "whsec_not base64 at all, though long", "whsec_" + "A" * 31, "whsec_" + "A" * 88]
)
def test_webhooks_need_a_proper_secret(secret):
    with pytest.raises(OcrmillError, match="--webhook-secret") as raised:
        Settings.load(allow_webhook=LISTED, webhook_secret=secret)
    assert str(secret) not in raised.value.message
