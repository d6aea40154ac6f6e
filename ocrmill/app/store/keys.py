"""The hashed keys under which results and jobs are stored. They are part of the store's format.

No migration can remake a hash, for the store lacks what went into it. So a new option counts only where it is not at
its default. An upgrade then neither reads finished work again, nor takes a repeated request for a new one.
"""

import hashlib
from dataclasses import replace

from pydantic import BaseModel

from ocrmill.ocr import Options, Source
from ocrmill.ocr.networks.catalogue import effective_lang

_ALWAYS_COUNTED = ("skip_text_detection", "recognize_math", "with_bboxes")
_ALWAYS_COUNTED_FIELDS = (*_ALWAYS_COUNTED, "pages", "format", "text_layer", "max_latency_ms", "file", "highres_file")


def settings_text(model: str, options: Options, text_layer: str) -> str:
    """Names all that a run's page results depend on, besides the file."""
    if options.verify == "ink":  # Stores hold these under the key of the default, which ink was when they were made.
        options = replace(options, verify=None)
    options = replace(options, lang=effective_lang(options.lang))
    values = [getattr(options, name) for name in _ALWAYS_COUNTED]
    return repr((model, *values, text_layer, *_changed_options(options)))


def job_fingerprint(digest: str, form: BaseModel, files: list[tuple[str, int]]) -> str:
    """Tells whether a request that repeats an Idempotency-Key is the same request."""
    counted = {*_ALWAYS_COUNTED_FIELDS, *form.model_dump(exclude_defaults=True)} - {"password"}
    return sha256(repr([digest, form.model_dump_json(include=counted), files]))


def server_job_key(source: Source, options: Options, text_layer: str | None, digest: str | None = None) -> str:
    """Makes the Idempotency-Key under which an interrupted run finds its job on a server again.

    A copy has another path in each run, and is known by its `digest`.
    """
    status = source.path.stat()
    file = digest or (*map(str, source.paths), status.st_ino, status.st_size, status.st_ctime_ns)
    return sha256(repr((file, options.batch_key, _changed_options(options), text_layer)))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _changed_options(options: Options) -> list[tuple[str, object]]:
    defaults = vars(type(options)())
    changed = [(name, value) for name, value in vars(options).items() if value != defaults[name]]
    return [(name, value) for name, value in changed if name not in _ALWAYS_COUNTED]
