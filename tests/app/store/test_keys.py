"""An option that a later version adds must not change a stored key while it is at its default."""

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
    source = Source(saved(b"content", "café.pdf"))
    key = server_job_key(source, Options(), "auto")
    assert server_job_key(source, LaterOptions(), "auto") == key
    assert server_job_key(source, LaterOptions(later="ru"), "auto") != key
    assert server_job_key(source, Options(with_bboxes=False), "auto") != key
    source.path.write_bytes(b"other content")
    assert server_job_key(source, Options(), "auto") != key
