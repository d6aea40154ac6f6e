"""Runs against a real S3 server, through a proxy that counts and spoils requests."""

import gzip
import itertools
import json
import os
import signal
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.any_order import run_in_any_order
from tests.support.containers import zip_of
from tests.support.documents import numbered_pdf, pdf_bytes, text_pdf
from tests.support.formats import valid_alto, workbook
from tests.support.proxy import proxy_to
from tests.support.running import OCRMILL, ROOT, free_port, json_lines, ocrmill, process, server_process, wait_for
from tests.support.s3 import Bucket

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


def pdf(text):
    return pdf_bytes(text_pdf([text], (300, 100)))


@pytest.fixture
def proxy(bucket):
    with proxy_to(bucket.endpoint) as running:
        yield running


@pytest.fixture
def machine(bucket, proxy, tmp_path_factory):
    """Each call gives the options of a process on an empty disk."""

    def fresh(**env):
        folder = tmp_path_factory.mktemp("machine")
        return {
            "cwd": folder,
            "env": os.environ | bucket.env(proxy.url) | {"TMPDIR": str(folder), "HOME": str(folder)} | env,
        }

    return fresh


@pytest.fixture
def run(bucket, proxy, machine):
    def run_on_a_new_machine(*flags, source=None, out=None, **env):
        proxy.requests.clear()
        places = source or f"{bucket.url}/in/", "--out", out or f"{bucket.url}/out"
        result = ocrmill("ocr", *places, "--workers", 1, *flags, **machine(**env))
        result.fetched = sorted(
            path.partition("/in/")[2] for _, path in proxy.requests if path.startswith(f"/{bucket.name}/in/")
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run_on_a_new_machine


def test_a_rerun_fetches_only_what_changed(bucket, run):
    for key, content in {"a.pdf": numbered_pdf(3), "sub dir/é+%20?.pdf": pdf("odd"), "b.pdf": pdf("before")}.items():
        bucket.put(f"in/{key}", content)
    bucket.put("in/film.mp4", bytes(10**6)), bucket.put("in/fake.jpg", b"words"), bucket.put("in/empty/", b"")
    bucket.put("in/old/.ocrmill/report.jsonl", b""), bucket.put("in/old/a.pdf.pdf", pdf("an output"))
    bucket.put("inside.pdf", pdf("another prefix"))
    dry = run("--dry-run")
    assert "4 to read or write" in dry.stdout and not dry.fetched and not bucket.keys("out/")
    first = run("--format", "txt")
    assert first.returncode == 1 and "Files: 3 ok, 2 skipped, 1 failed" in first.stderr
    assert bucket.outputs() == ["a.pdf.txt", "b.pdf.txt", "sub dir/é+%20?.pdf.txt"]
    assert bucket.get("out/sub dir/é+%20?.pdf.txt") == b"odd\n"
    assert len(json_lines(bucket.get("out/.ocrmill/report.jsonl").decode())) == 6

    again = run("--format", "txt")
    assert (again.returncode, again.fetched) == (1, []) and "Files: 3 ok, 2 skipped, 1 failed" in again.stderr

    bucket.put("in/b.pdf", pdf("after")), bucket.delete("out/a.pdf.txt")
    changed = run("--format", "txt,md")
    assert changed.fetched == ["b.pdf"] and "Read 1 page(s)" in changed.stderr
    assert bucket.get("out/b.pdf.md") == b"after\n" and bucket.get("out/a.pdf.txt").count(b"\f") == 2

    assert "Read 5 page(s)" in run("--format", "txt", "--force").stderr
    bucket.put("in/b.pdf", b"%PDF-1.4 ruined")
    run("--format", "txt")
    assert not any(key.startswith("b.pdf") for key in bucket.outputs())


def test_a_folder_goes_to_a_bucket_and_a_bucket_to_a_folder_or_the_screen(bucket, run, machine, saved, tmp_path):
    saved((EXAMPLES / "receipt.jpg").read_bytes(), os.fsdecode(b"local/caf\xe9.jpg"))
    assert run("--format", "pdf", source=tmp_path / "local", out=f"{bucket.url}/in").returncode == 0
    assert bucket.outputs("in/") == ["caf%E9.jpg.pdf"]
    bucket.put("in/one.pdf", pdf("one"))
    assert run("--include", "one*", out=tmp_path / "out").returncode == 0
    assert (tmp_path / "out/one.pdf.txt").read_text() == "one\n"
    assert run("--include", "one*", out=tmp_path / "out").fetched == []
    assert run(source=saved(pdf("its namesake"), "one.pdf"), out=tmp_path / "out").returncode == 0
    assert sorted(path.read_text() for path in tmp_path.glob("out/one*.txt")) == ["its namesake\n", "one\n"]
    assert ocrmill("ocr", f"{bucket.url}/in/one.pdf", **machine()).stdout == "one\n"


def test_throttling_and_broken_connections_lose_nothing(bucket, proxy, run):
    for number in range(30):
        bucket.put(f"in/{number}.pdf", pdf(f"text {number}"))
    faults = itertools.cycle([None, "throttle", None, "drop", "cut", None, "lose"])
    proxy.fault = lambda *_: next(faults)
    assert run("--format", "txt").returncode == 0
    assert [bucket.get(f"out/{number}.pdf.txt") for number in range(30)] == [b"text %d\n" % n for n in range(30)]


def test_a_wrong_setting_is_named(bucket, run):
    bucket.put("in/a.pdf", pdf("a"))
    for result, status, words in [
        (run(AWS_SECRET_ACCESS_KEY="wrong"), 2, "the key is refused"),
        (run(AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY=""), 2, "no key was found"),
        (run(source="s3://no-such-bucket/in"), 2, "no such bucket"),
        (run(out="s3://no-such-bucket/out"), 2, "no such bucket"),
        (run(source=f"{bucket.url}/elsewhere"), 2, "holds nothing"),
        (run(out="gs://bucket/out"), 2, "s3://bucket/prefix"),
        (run(AWS_ENDPOINT_URL="not a url"), 2, "AWS_"),
        (run("--engine-wait-seconds", 0, AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}"), 3, "AWS_ENDPOINT_URL"),
    ]:
        assert result.returncode == status and words in result.stderr, result.stderr


def test_a_long_file_carries_on_at_the_page_on_another_machine(bucket, run, machine):
    bucket.put("in/a.pdf", numbered_pdf(80))
    command = [
        *OCRMILL,
        "ocr",
        f"{bucket.url}/in",
        "--out",
        f"{bucket.url}/out",
        "--workers",
        1,
        "--text-layer",
        "never",
    ]
    with process(command, stderr=subprocess.DEVNULL, **machine()) as child:
        wait_for(lambda: child.poll() is not None or bucket.keys("out/.ocrmill/pages/"))
        child.kill()
    assert not bucket.outputs() and "had been read before" in run("--text-layer", "never").stderr
    assert bucket.get("out/a.pdf.txt").decode() == "\f".join(f"This is page {n}\n" for n in range(1, 81))


def test_2500_objects_killed_twice_each_have_one_right_output(bucket, proxy, run, machine):
    texts = {f"{'box/' * (number >= 2200)}{number:04}.pdf": f"Letter {number}" for number in range(2500)}
    contents = {f"in/{key}": pdf(text) for key, text in texts.items()}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(bucket.put, contents, contents.values()))

    def written():
        return [path for method, path in list(proxy.requests) if method == "PUT" and path.endswith(".txt")]

    command = [*OCRMILL, "ocr", f"{bucket.url}/in", "--out", f"{bucket.url}/out", "--format", "txt", "--workers", 1]
    for count in (400, 1500):
        with process(command, stderr=subprocess.DEVNULL, **machine()) as child:
            wait_for(lambda: child.poll() is not None or len(written()) >= count, 300)  # noqa: B023
            child.kill()
            assert child.wait() == -signal.SIGKILL
    assert ocrmill(*command[len(OCRMILL) :], **machine()).returncode == 0
    print(f"{len(written()) - 2500} outputs were written a second time")
    assert 2500 <= len(written()) <= 2500 + 2 * 40  # Only the files in hand at a kill are done again.
    assert bucket.outputs() == sorted(f"{key}.txt" for key in texts)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bucket.get, (f"out/{key}.txt" for key in texts))) == [
            f"{t}\n".encode() for t in texts.values()
        ]
    last = run("--format", "txt")
    assert "Files: 2,500 ok" in last.stderr and last.fetched == written() == []


def test_it_works_with_a_server(bucket, run, tmp_path):
    bucket.put("in/a.pdf", numbered_pdf(3))
    with server_process(tmp_path / "data", "--workers", 1) as http:
        assert run("--server", http.url).returncode == 0
        assert http.get("/stats").json()["total_pages"] == 3 and http.get("/jobs").json()["jobs"] == []
    assert bucket.get("out/a.pdf.txt").count(b"This is page") == 3


def test_a_watched_bucket_keeps_both_results_of_a_reused_key(bucket, machine):
    command = [*OCRMILL, "ocr", f"{bucket.url}/in", "--out", f"{bucket.url}/out", "--format", "txt", "--workers", 1]
    for text, output in (("first", "scan.pdf.txt"), ("second", "scan.pdf~2.txt")):
        with process([*command, "--watch", "--settle-seconds", 0.4], **machine()) as child:
            bucket.put("in/scan.pdf", pdf(text))
            wait_for(lambda: output in bucket.outputs())  # noqa: B023
            child.terminate()
            assert child.wait() == 0
    assert [bucket.get(f"out/{key}") for key in bucket.outputs()] == [b"first\n", b"second\n"]


def test_a_journal_of_a_newer_version_is_refused(bucket, run):
    bucket.put("in/a.pdf", pdf("a"))
    bucket.put("out/.ocrmill/journal/000000000001-a.json.gz", gzip.compress(json.dumps({"version": 99}).encode()))
    assert "newer ocrmill" in run().stderr


def test_outputs_stay_while_an_object_with_a_new_etag_cannot_be_fetched(bucket, proxy, run):
    content = pdf("kept")
    bucket.put("in/a.pdf", content)
    run("--format", "txt")
    place = {"Bucket": bucket.name, "Key": "in/a.pdf"}
    upload = place | {"UploadId": bucket.client.create_multipart_upload(**place)["UploadId"]}  # It gets another ETag.
    part = {"ETag": bucket.client.upload_part(**upload, PartNumber=1, Body=content)["ETag"], "PartNumber": 1}
    bucket.client.complete_multipart_upload(**upload, MultipartUpload={"Parts": [part]})
    proxy.fault = lambda method, path: (403, "InvalidObjectState") if path.endswith("/in/a.pdf") else None
    assert "cannot be fetched" in run("--format", "txt").stderr and bucket.get("out/a.pdf.txt") == b"kept\n"
    proxy.fault = lambda *_: None
    assert "Read 0 page(s)" in run("--format", "txt").stderr


def test_an_object_replaced_after_its_listing_is_stored_as_what_it_is(bucket, proxy, run):
    old = pdf("old")
    bucket.put("in/a.pdf", old)
    run("--format", "txt")
    proxy.fault = lambda _, path: bucket.put("in/a.pdf", pdf("new")) if path.endswith("/in/a.pdf") else None
    assert run("--format", "txt", "--force").returncode == 0 and bucket.get("out/a.pdf.txt") == b"new\n"
    proxy.fault = lambda *_: None
    bucket.put("in/a.pdf", old), bucket.put("in/copy.pdf", old)
    run("--format", "txt")
    assert bucket.get("out/a.pdf.txt") == bucket.get("out/copy.pdf.txt") == b"old\n"


def test_names_that_a_key_would_spell_alike_share_no_output(bucket, run, saved, tmp_path):
    names = ["q?versionId=1.pdf", "q_versionId=1.pdf", os.fsdecode(b"caf\xe9.pdf"), "caf%E9.pdf"]
    for number, name in enumerate(names):
        saved(pdf(f"text {number}"), f"local/{name}")
    for _ in range(2):
        assert run("--format", "txt", source=tmp_path / "local").returncode == 0
        assert sorted(bucket.get(f"out/{key}") for key in bucket.outputs()) == [b"text %d\n" % n for n in range(4)]


def test_a_throttle_with_status_400_is_waited_out(bucket, proxy, run):
    bucket.put("in/a.pdf", pdf("a"))
    faults = itertools.cycle([(400, "ThrottlingException"), None, (400, "RequestLimitExceeded"), None])
    proxy.fault = lambda *_: next(faults)
    assert run().returncode == 0


def test_requests_have_the_region_and_only_a_checksum_that_all_servers_take(bucket, proxy, run):
    bucket.put("in/a.pdf", pdf("a"))
    assert run(AWS_REGION="eu-north-1").returncode == 0
    assert all("/eu-north-1/s3/" in headers["Authorization"] for headers in proxy.headers)
    names = {name.lower() for headers in proxy.headers for name in headers}
    assert "content-md5" in names and not any("checksum" in name for name in names)


def test_a_key_that_has_expired_is_no_outage(bucket, run, saved):
    expired = {"Version": 1, "AccessKeyId": "a", "SecretAccessKey": "b", "Expiration": "2001-01-01T00:00:00Z"}
    config = saved(f"[default]\ncredential_process = cat {saved(json.dumps(expired).encode(), 'key')}".encode())
    result = run(AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="", AWS_CONFIG_FILE=str(config))
    assert result.returncode == 2 and "has expired" in result.stderr


def test_an_error_that_ends_the_run_is_told(bucket, proxy, run):
    bucket.put("in/a.pdf", pdf("a"))
    proxy.fault = lambda method, path: (403, "AccessDenied") if method == "PUT" and path.endswith(".txt") else None
    result = run()
    assert result.returncode == 2 and "AccessDenied" in result.stderr and "Interrupted" not in result.stderr


def test_pages_that_are_cut_short_in_the_bucket_are_read_again(bucket, run):
    bucket.put("in/a.pdf", pdf("a"))
    run("--format", "txt")
    (key,) = (f"out/.ocrmill/pages/{name}" for name in bucket.keys("out/.ocrmill/pages/"))
    bucket.put(key, bucket.get(key)[:40])
    result = run("--format", "md")
    assert (result.returncode, bucket.get("out/a.pdf.md")) == (0, b"a\n") and "is damaged" in result.stderr


def test_a_stale_output_that_cannot_be_deleted_is_reported(bucket, proxy, run):
    bucket.put("in/a.pdf", pdf("a")), bucket.put("in/b.pdf", pdf("b"))
    run("--format", "txt")
    bucket.put("in/a.pdf", b"%PDF-1.4 ruined")
    proxy.fault = lambda method, _: (403, "AccessDenied") if method == "DELETE" else None
    result = run("--format", "txt")
    assert "Cannot delete" in result.stderr and "a.pdf.txt" in result.stderr and "1 ok" in result.stderr


def test_the_bucket_of_3c471f5_opens_whole(s3_server, tmp_path):
    library = Bucket(s3_server, "library")
    with zipfile.ZipFile(ROOT / "tests/app/store/stored/3c471f5/bucket.zip") as stored:
        objects = {key: stored.read(key) for key in stored.namelist()}
    for key, content in objects.items():
        library.put(key, content)
    command = ["ocr", "s3://library/in", "--out", "s3://library/out", "--workers", 1, "--page-markers", "--format"]
    with proxy_to(s3_server) as proxy:
        env = library.env(proxy.url) | {"TMPDIR": str(tmp_path)}
        summary = ocrmill(*command, "txt,md,json", env=env).stderr
        ocrmill(*command, "txt,md,json", env=env)
        # That release refused this file for its type, so it is looked at once more: it could be a Word file.
        assert [path for _, path in proxy.requests if path.startswith("/library/in/")] == ["/library/in/bad.pdf"]
        assert "Files: 2 ok, 1 failed" in summary or "Files: 1 failed, 2 ok" in summary
        assert "Read 0 page(s)" in summary and "3 page(s) were read by an older ocrmill" in summary
        assert json.loads(library.get("out/a.pdf.json"))["text"] == "First page\fSecond page"
        assert "Read 3 page(s)" in ocrmill(*command, "txt", "--reread-older", env=env).stderr
        assert "older" not in ocrmill(*command, "hocr,alto,xlsx", env=env).stderr
    assert workbook(library.get("out/a.pdf.xlsx")).sheetnames == ["No tables"]
    assert len(valid_alto(library.get("out/a.pdf.alto.xml")).findall(".//{*}Page")) == 2
    assert all(library.get(key) == content for key, content in objects.items() if ".ocrmill" not in key)


def test_no_order_of_changes_and_runs_spoils_an_output(s3_server, fork_server):
    run_in_any_order(lambda: Bucket(s3_server), examples=6)


def test_a_zips_parts_are_written_kept_and_removed_in_a_bucket(bucket, run):
    bucket.put("in/papers", zip_of({"../a.pdf": pdf("A"), "March/b.pdf": pdf("B"), "c.xml": b"<c/>"}))
    assert "papers/c.xml" in run("--split", "--format", "txt").stderr
    assert bucket.outputs() == ["papers/March/b.pdf.txt", "papers/a.pdf.txt"]
    again = run("--split", "--format", "md")
    assert again.fetched == [] and bucket.get("out/papers/a.pdf.md").endswith(b"A\n") and "1 .xml" in again.stderr
    bucket.put("in/papers", zip_of({"a.pdf": pdf("New")}))
    run("--split", "--format", "txt")
    assert (
        bucket.outputs() == ["papers/a.pdf.md", "papers/a.pdf.txt"] and bucket.get("out/papers/a.pdf.txt") == b"New\n"
    )


def test_an_object_that_an_earlier_release_skipped_is_looked_at_again(bucket, run):
    bucket.put("in/papers.dat", b"no document yet".ljust(200))
    run()
    (segment,) = bucket.keys("out/.ocrmill/journal/")
    journal = json.loads(gzip.decompress(bucket.get(key := f"out/.ocrmill/journal/{segment}")))
    assert run().fetched == []
    for output in journal["outputs"]:
        output["report"] = json.dumps({k: v for k, v in json.loads(output["report"]).items() if k != "skipped"})
    bucket.put(key, gzip.compress(json.dumps(journal).encode()))
    assert run().fetched == ["papers.dat"]
