"""Servers that share nothing, behind one address."""

import asyncio

import httpx
from aiohttp import web

from ocrmill.app.examples import EXAMPLES
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill
from tests.support.running import code_of, free_port, serving


async def test_a_server_says_that_another_made_the_job_or_file(tmp_path):
    async with serving(tmp_path / "a", HeldEngine()) as first, serving(tmp_path / "b", HeldEngine()) as second:
        job = (await first.post("/jobs", numbered_pdf(1))).headers["Location"]
        file = "/v1/files/" + (await first.post("/v1/files", b"content", purpose="ocr")).json()["id"]
        link = httpx.URL((await first.http.get(f"{file}/url")).json()["url"]).raw_path.decode()
        for path in (job, f"{job}/pages", f"{job}/result", file, f"{file}/url", link):
            reply = await second.http.get(path)
            assert code_of(reply) == (404, "wrong_server") and "--database-url" in reply.text
        await first.http.delete(job)
        for path in (job, "/jobs/" + "a" * 32, "/jobs/x", "/v1/files/x"):
            assert code_of(await first.http.get(path)) == (404, "not_found")


async def test_a_run_stops_with_that_message_and_does_not_upload_again(tmp_path):
    async with serving(tmp_path / "a", HeldEngine()) as first, serving(tmp_path / "b", HeldEngine()) as second:

        async def balance(request):
            served, kept = first if request.method == "POST" else second, ("Content-Type", "Location")
            headers = {name: request.headers[name] for name in kept if name in request.headers}
            reply = await served.http.request(
                request.method, request.path, content=await request.read(), headers=headers
            )
            headers = {name: reply.headers[name] for name in kept if name in reply.headers}
            return web.Response(status=reply.status_code, body=reply.content, headers=headers)

        app, port = web.Application(), free_port()
        app.router.add_route("*", "/{path:.*}", balance)
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        command = "ocr", EXAMPLES / "letter.pdf", "--out", tmp_path / "out", "--server", f"http://127.0.0.1:{port}"
        result = await asyncio.to_thread(ocrmill, *command)
        await runner.cleanup()
        assert result.returncode == 2 and "Another server made this job" in result.stderr
        assert len((await first.http.get("/jobs")).json()["jobs"]) == 1
