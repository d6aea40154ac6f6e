"""Replicas as processes behind nginx, and callers who check that every job comes out whole."""

import io
import json
import random
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil

from tests.support.documents import pdf_bytes, text_pdf
from tests.support.nginx import balancer
from tests.support.running import free_port, server_process, wait_for


class Fleet:
    def __init__(self, folder, shared, flags_of):
        self._folder, self._shared, self._flags_of = folder, shared, flags_of
        self.ports = [free_port() for _ in flags_of]
        self.stacks, self.replicas = [ExitStack() for _ in flags_of], {}

    def start(self, index):
        flags = *self._shared.flags, *self._flags_of[index]
        replica = server_process(self._folder / str(index), *flags, port=self.ports[index], env=self._shared.env)
        self.replicas[index] = self.stacks[index].enter_context(replica)

    def kill(self, index):
        self.replicas[index].process.kill()
        self.stacks[index].close()

    def restart(self, index):
        """Stops a replica in good order, and starts it again."""
        self.stacks[index].close()
        assert self.replicas[index].process.returncode == 0
        self.start(index)

    @contextmanager
    def frozen(self, index):
        process = psutil.Process(self.replicas[index].process.pid)
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    def wait_until_counted(self, count, asked=0):
        wait_for(lambda: self.replicas[asked].get("/stats").json()["replicas"] == count)


@contextmanager
def fleet(folder, shared, flags_of):
    """Starts a replica for each list of flags, all at once. The fleet's `url` is that of their balancer."""
    replicas = Fleet(folder, shared, flags_of)
    with ExitStack() as stack:
        for each in replicas.stacks:
            stack.enter_context(each)
        with ThreadPoolExecutor() as threads:
            list(threads.map(replicas.start, range(len(flags_of))))
        replicas.url = stack.enter_context(balancer(replicas.ports))
        yield replicas


class Caller:
    """Takes one job after another to its end. A 5xx is tried again; any other error, or a wrong success, raises."""

    def __init__(self, url, seed, fields):
        self.http, self.fields = httpx.Client(base_url=url, timeout=300), fields
        self.chance, self.counts, self.jobs = random.Random(seed), Counter(), []

    def run(self, stop):
        while not stop.is_set():
            lot = self.chance.randint(100_000, 999_999)
            sizes = [self.chance.choice([1, 3, 12, 40]) for _ in range(self.chance.randint(2, 3))]
            texts = [[f"Lot {lot} part {part} page {n + 1}" for n in range(size)] for part, size in enumerate(sizes)]
            files = [("file", (str(part), pdf_bytes(text_pdf(pages, (400, 100))))) for part, pages in enumerate(texts)]
            key = {"Idempotency-Key": str(self.chance.random())}
            job = self._call("POST", "/jobs", files=files, data=self.fields, headers=key).headers["Location"]
            found = sorted((line["file_index"], line["number"], line["text"]) for line in self._follow(job))
            assert found == [(part, n + 1, text) for part, pages in enumerate(texts) for n, text in enumerate(pages)]
            archive = zipfile.ZipFile(io.BytesIO(self._call("GET", f"{job}/result?format=txt").content))
            assert [archive.read(f"{part}.txt").decode().strip().split("\n\f") for part in range(len(texts))] == texts
            self.jobs.append(job)
            self.counts.update(jobs=1, pages=sum(sizes))

    def _follow(self, job):
        """Resumes a stream that broke at its cursor, so a page that came out of turn would be missed."""
        pages = []
        while True:
            self._poll(job)
            path = f"{job}/pages?blocks=false&after={pages[-1]['cursor'] if pages else 0}"
            with suppress(httpx.TransportError), self.http.stream("GET", path) as reply:
                assert reply.status_code == 200 or reply.status_code >= 500, reply.read()
                is_whole = reply.is_success
                for line in map(json.loads, reply.iter_lines() if is_whole else ()):
                    if is_whole := "cursor" in line:
                        pages.append(line)
                        if self.chance.random() < 0.2:
                            assert self._poll(job)["pages_done"] >= len(pages)
                    else:
                        assert line["error"]["code"] in ("shutting_down", "store_unavailable"), line
                if is_whole:
                    return pages
            self.counts["streams resumed"] += 1

    def _poll(self, job):
        self.counts["polls"] += 1
        return self._call("GET", job).json()

    def _call(self, method, path, **request):
        while True:
            with suppress(httpx.TransportError):
                reply = self.http.request(method, path, **request)
                if reply.is_success:
                    return reply
                assert reply.status_code in (502, 503, 504), reply.text
                self.counts[f"{reply.status_code} on {method}"] += 1
            time.sleep(0.2)


@contextmanager
def calling(url, count=3, **fields):
    """Yields the callers, who end their last jobs after the block. Their `jobs_done()` raises what one has found."""
    callers, stop = Callers(Caller(url, seed, fields) for seed in range(count)), threading.Event()
    with ThreadPoolExecutor() as threads:
        callers.runs = [threads.submit(caller.run, stop) for caller in callers]
        try:
            yield callers
        finally:
            stop.set()
        for run in callers.runs:
            run.result()


class Callers(list):
    def jobs_done(self):
        for run in self.runs:
            if run.done():
                run.result()
        return [job for caller in self for job in caller.jobs]

    def wait_for_a_job(self):
        before = len(self.jobs_done())
        wait_for(lambda: len(self.jobs_done()) > before, 120)
