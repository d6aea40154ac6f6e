"""Drives the real service at random. Every success must be whole and its own file's, and nothing may stay behind."""

import asyncio
import hashlib
import io
import json
import random
import time
import zipfile
from collections import Counter
from contextlib import AsyncExitStack

from ocrmill.app.http.common import backend
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import json_lines, serving, until

STEPS = {"submit": 5, "follow": 4, "export": 6, "retry": 3, "delete": 1, "upload": 2, "disconnect": 2}
STEPS |= {"expire": 0.3, "engine_down": 1, "restart": 0.25}


def text_of(content, number):
    return f"{hashlib.sha256(content).hexdigest()[:8]} {number}"


class ScriptedEngine(HeldEngine):
    """Fails a page now and then, and otherwise answers with a text that only that page of that file has."""

    def __init__(self, chance):
        super().__init__(seats=3, is_open=True)
        self.chance = chance

    async def _read(self, task):
        self.failing = {task.number} if self.chance.random() < 0.2 else set()
        page = await super()._read(task)
        if page.blocks:
            text = text_of(task.source.path.read_bytes(), task.number)
            page.set_blocks([page.blocks[0].model_copy(update={"text": text})])
        return page


class Callers:
    """Each call goes to one of the servers, by chance."""

    def __init__(self, folders, settings, chance, backends):
        self.settings, self.chance, self.backends = settings, chance, backends
        self.stacks, self.servers, self.calls = {folder: AsyncExitStack() for folder in folders}, {}, set()
        self.jobs, self.gone, self.checked = {}, set(), Counter()

    served = property(lambda self: self.chance.choice(list(self.servers.values())))
    http = property(lambda self: self.served.http)

    async def restart(self, folder):
        await self.settle()
        await self.stacks[folder].aclose()
        server = serving(folder, ScriptedEngine(self.chance), batch_wait_ms=0, **self.settings)
        self.servers[folder] = await self.stacks[folder].enter_async_context(server)

    async def step(self):
        (name,) = self.chance.choices(list(STEPS), list(STEPS.values()))
        if name == "restart":
            return await self.restart(self.chance.choice(list(self.stacks)))
        path = self.chance.choice(list(self.jobs)[-3:] or [None])
        self.calls.add(asyncio.create_task(getattr(self, name if path else "submit")(path)))
        if len(self.calls) > 4:
            done, self.calls = await asyncio.wait(self.calls, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*done)

    async def settle(self):
        await asyncio.gather(*self.calls)
        self.calls = set()

    def new_file(self):
        count = self.chance.choice([1, 2, 3, 4, 6, 11, 19])
        return numbered_pdf(count) + b"%" + self.chance.randbytes(8).hex().encode(), count

    async def submit(self, _):
        files = [self.new_file() for _ in range(self.chance.randint(1, 4))]
        reply = await self.http.post("/jobs", files=[("file", (str(i), file[0])) for i, file in enumerate(files)])
        assert reply.status_code == 202, reply.text
        self.jobs[reply.headers["Location"]] = files

    async def follow(self, path):
        reply = await self.http.get(f"{path}/pages")
        lines = json_lines(reply.text)
        if "error" in lines[-1] and "number" not in lines[-1]:
            assert lines[-1]["error"]["code"] == "not_found" and path in self.gone
            return
        latest = {(line["file_index"], line["number"]): line for line in lines}
        for index, file in enumerate(self.jobs[path]):
            self.check_pages([latest[key] for key in sorted(latest) if key[0] == index], *file)
        read = [(line["file_index"], line["number"]) for line in lines if line["status"] == "ok"]
        assert len(read) == len(set(read))
        self.checked["follow"] += 1

    async def export(self, path):
        files, format = self.jobs[path], self.chance.choice(["json", "txt"])
        reply = await self.http.get(f"{path}/result?format={format}")
        if not reply.is_success:
            code = reply.json()["error"]["code"]
            assert code in ("job_not_done", "unreadable") or (code == "not_found" and path in self.gone)
            return
        members = {f"0.{format}": reply.content}
        if len(files) > 1:
            with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
        assert len(members) == len(files)
        is_whole = True
        for index, (content, count) in enumerate(files):
            if f"{index}.error" in members:
                is_whole = False
            elif format == "json":
                is_whole &= self.check_pages(json.loads(members[f"{index}.json"])["pages"], content, count)
            else:
                texts = members[f"{index}.txt"].decode().split("\f")
                assert len(texts) == count and any(texts)
                assert all(text in ("", f"{text_of(content, number)}\n") for number, text in enumerate(texts, 1))
                is_whole &= all(texts)
        assert (reply.headers["X-OCR-Status"] == "ok") == is_whole
        self.checked["export"] += 1

    async def upload(self, _):
        content, count = self.new_file()
        reply = await self.served.post("/ocr", content)
        if reply.is_success:
            assert self.check_pages(reply.json()["pages"], content, count) == (reply.json()["status"] == "ok")
            self.checked["upload"] += 1
        else:
            assert reply.json()["error"]["code"] in ("unreadable", "engine_unavailable")

    async def retry(self, path):
        assert (await self.http.post(f"{path}/retry")).status_code == 202 or path in self.gone

    async def delete(self, path):
        self.gone.add(path)
        assert (await self.http.delete(path)).status_code in (204, 404)

    async def expire(self, _):
        self.gone.update(f"/jobs/{id}" for (id,) in self.backends[-1].storage.store.sql("SELECT id FROM jobs"))
        await self.backends[-1].jobs.expire(time.time())

    async def disconnect(self, path):
        _, writer = await asyncio.open_connection("127.0.0.1", self.http.base_url.port)
        writer.write(f"GET {path}/{self.chance.choice(['pages', 'result'])} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        await self.http.get("/healthz")
        writer.transport.abort()

    async def engine_down(self, _):
        engine = self.served.service.engine
        engine.down = "It is down."
        await self.http.get("/healthz")
        engine.down = None

    def check_pages(self, pages, content, count):
        assert [page["number"] for page in pages] == list(range(1, count + 1))
        for page in pages:
            assert (page["status"], page["text"]) in (("ok", text_of(content, page["number"])), ("failed", ""))
        return all(page["status"] == "ok" for page in pages)


async def call_in_any_order(folders, settings, seed, sql, monkeypatch, caplog):
    """Runs a server in each folder. `sql` queries their store."""
    backends, make = [], backend.Backend
    monkeypatch.setattr(backend, "Backend", lambda *parts: backends.append(make(*parts)) or backends[-1])
    callers = Callers(folders, settings, random.Random(seed), backends)
    async with AsyncExitStack() as running:
        for folder, stack in callers.stacks.items():
            await running.enter_async_context(stack)
            await callers.restart(folder)
        for _ in range(200):
            await callers.step()
        await callers.settle()
        for path in list(callers.jobs):
            for step in (callers.follow, callers.export, callers.delete):
                await step(path)
        for served in callers.servers.values():
            await until(lambda s=served: not (s.spooled() or s.service.backlog_pages or s.service.batcher.running))
            assert not served.service.streams.slots.held and not served.service.batcher.waiting
        await until(lambda: not any(each.jobs.dispatcher.claims.running for each in backends))
    assert min(callers.checked[name] for name in ("follow", "export", "upload")) >= 5
    assert not [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
    for table in ("jobs", "pages", "rounds", "tasks"):
        assert not sql(f"SELECT * FROM {table}"), table
