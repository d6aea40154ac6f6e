"""Keys by which a later version finds what an earlier one stored.

They cover what the first release had, and a later option only where it is not at its default.
So an upgrade neither reads finished work again, nor takes a repeated request for a new one.
"""

import hashlib
from dataclasses import replace

from pydantic import BaseModel

from ocrmill.ocr import Options, Source
from ocrmill.ocr.languages import effective_lang

_FIRST_OPTIONS = ("skip_text_detection", "recognize_math", "with_bboxes")
_FIRST_FIELDS = (*_FIRST_OPTIONS, "pages", "format", "text_layer", "max_latency_ms", "file", "highres_file")


def settings_text(model: str, options: Options, text_layer: str) -> str:
    """Names all that a run's page results depend on, besides the file."""
    if options.verify == "ink":  # Naming the default changes nothing.
        options = replace(options, verify=None)
    options = replace(options, lang=effective_lang(options.lang))
    first = [getattr(options, name) for name in _FIRST_OPTIONS]
    return repr((model, *first, text_layer, *_later_options(options)))


def job_fingerprint(digest: str, form: BaseModel, files: list[tuple[str, int]]) -> str:
    """Tells whether a request that repeats an Idempotency-Key is the same request."""
    counted = {*_FIRST_FIELDS, *form.model_dump(exclude_defaults=True)} - {"password"}
    return sha256(repr([digest, form.model_dump_json(include=counted), files]))


def server_job_key(source: Source, options: Options, text_layer: str | None, digest: str | None = None) -> str:
    """Makes the Idempotency-Key under which an interrupted run finds its job on a server again.

    A copy has another path in each run, and is known by its `digest`.
    """
    status = source.path.stat()
    version = status.st_ino, status.st_size, status.st_ctime_ns
    named = [*((name, getattr(options, name)) for name in _FIRST_OPTIONS), *_later_options(options)]
    shown = ", ".join(f"{name}={value!a}" for name, value in named)
    file = digest or f"{source.path!a}, {source.highres_path!a}, {version}"
    return sha256(f"({file}, Options({shown}), {text_layer!a})")


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _later_options(options: Options) -> list[tuple[str, object]]:
    defaults = vars(type(options)())
    return [
        (name, value) for name, value in vars(options).items() if name not in _FIRST_OPTIONS and value != defaults[name]
    ]
