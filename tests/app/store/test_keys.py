"""An option that a later version adds must not change a stored key while it is at its default."""

import hashlib
from dataclasses import dataclass

from ocrmill.app.http.common import JobForm
from ocrmill.app.store.keys import job_fingerprint, server_job_key, settings_text
from ocrmill.ocr import Options, Source


@dataclass(frozen=True)
class LaterOptions(Options):
    later: str = "auto"


class LaterForm(JobForm):
    later: str = "auto"


def test_the_resume_key():
    assert settings_text("m", LaterOptions(), "auto") == "('m', False, None, True, 'auto')"
    assert settings_text("m", LaterOptions(later="ru"), "auto") != settings_text("m", LaterOptions(), "auto")


def test_a_jobs_fingerprint():
    forms = JobForm(file=b""), LaterForm(file=b""), LaterForm(file=b"", later="auto"), LaterForm(file=b"", later="ru")
    first, *same, other = (job_fingerprint("digest", form, [("a", 1)]) for form in forms)
    assert same == [first, first] and other != first


def test_the_key_of_a_runs_job_on_a_server(saved):
    path = saved(b"content", "café.pdf")
    version = path.stat().st_ino, 7, path.stat().st_ctime_ns
    options = "Options(skip_text_detection=False, recognize_math=None, with_bboxes=True)"
    released = hashlib.sha256(f"({path!a}, None, {version}, {options}, 'auto')".encode()).hexdigest()
    assert server_job_key(Source(path), LaterOptions(), "auto") == released
    assert server_job_key(Source(path), LaterOptions(later="ru"), "auto") != released
