"""A receiver of webhooks that checks their signatures."""

import asyncio
import base64
from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.running import free_port

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()


@asynccontextmanager
async def receiving(*statuses, port=None):
    """Answers with each status in turn, and then with 204. At /slow it answers only when it ends."""
    answers, heard, ending = list(statuses), [], asyncio.Event()

    async def receive(request):
        message = Webhook(SECRET).verify(await request.read(), dict(request.headers))
        heard.append(SimpleNamespace(path=request.path, id=request.headers["webhook-id"], message=message))
        if request.path == "/slow":
            await ending.wait()
        return web.Response(status=answers.pop(0) if answers else 204, headers={"Location": "/elsewhere"})

    app, port = web.Application(), port or free_port()
    app.router.add_route("*", "/{any}", receive)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", heard=heard)
    finally:
        ending.set()
        await runner.cleanup()
