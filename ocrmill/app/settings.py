"""Every setting, once. Each is a flag and an OCRMILL_ variable; the command line is made from this."""

import base64
import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AliasChoices, AliasGenerator, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from ocrmill.ocr import Limits, OcrmillError, Verify
from ocrmill.ocr.languages import canonical_lang

_SUYA_NAMES = {
    "max_batch_size": "SUYA_MAX_BATCH_SIZE",
    "batch_wait_ms": "SUYA_BATCH_WAIT_MS",
    "max_queue_size": "SUYA_MAX_QUEUE_SIZE",
    "timeout_seconds": "SUYA_BATCH_QUEUE_TIMEOUT_SECONDS",
}
_SECRETS = ("api_key", "vllm_api_key", "vllm_args", "vllm_command", "webhook_secret", "allow_webhook", "database_url")
_MIN_SECRET_BYTES, _MAX_SECRET_BYTES = 24, 64  # Standard Webhooks asks for this.

FamilyName = Literal[
    "surya", "granite-docling", "lightonocr", "deepseek-ocr", "chandra", "olmocr", "paddleocr-vl", "glm-ocr", "markdown"
]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(gt=0, le=1e9)]


def _setting(default: Any, group: str, description: str, **rules: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"group": group}, **rules)


def _variables_of(name: str) -> list[str]:
    return list(filter(None, (f"OCRMILL_{name.upper()}", _SUYA_NAMES.get(name))))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(*_variables_of(name))),
        validate_by_name=True,
        loc_by_alias=False,
        env_prefix="OCRMILL_",
        case_sensitive=True,
        enable_decoding=False,  # Lists are separated by commas, and are no JSON.
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    engine: Literal["embedded", "vllm", "auto"] | None = _setting(
        None, "Engine", "vllm if a URL is given, else embedded."
    )
    text_layer: Literal["auto", "never"] = _setting("auto", "Engine", "Take a PDF's own text where it can be trusted.")
    lang: str = _setting("auto", "Engine", "Languages to expect, such as ru,en. With auto, each page tells.")
    workers: Count | None = _setting(None, "Engine", "Worker processes. By default, what cores and memory allow.")
    models: Path | None = _setting(None, "Engine", "Folder of other PP-OCR ONNX models for the embedded engine.")
    escalate_below: float = _setting(
        0.95, "Engine", "The confidence of a block under which auto asks vLLM.", ge=0, le=1
    )
    engine_wait_seconds: float = _setting(
        10, "Engine", "How long a run waits for an engine or server that is down.", ge=0
    )

    vllm_url: list[str] = _setting([], "vLLM", "Base URL, with or without /v1. Repeat it for replicas.")
    vllm_api_key: str | None = _setting(None, "vLLM", "The key that vLLM asks for.", repr=False)
    model: str | None = _setting(None, "vLLM", "The checkpoint. By default what the server reports, or Surya 2.")
    model_family: FamilyName | None = _setting(None, "vLLM", "How to talk to the model. By default, told by its name.")
    model_file: Path | None = _setting(None, "vLLM", "A TOML file that describes a family of your own.")
    verify: Verify | None = _setting(
        None, "vLLM", "How answers are checked. By default full, against a reading on the CPU."
    )
    surya_mode: Literal["page", "layout"] = _setting("page", "vLLM", "Read whole pages, or layout and then each block.")
    max_in_flight: Count | None = _setting(
        None, "vLLM", "Pages inside each replica at once. By default it finds itself."
    )
    vllm_stall_seconds: Amount = _setting(300, "vLLM", "A replica that generates nothing for this long is down.")
    vllm_command: str | None = _setting(None, "vLLM", "The program to start without a URL, in place of vllm.")
    vllm_args: str = _setting("", "vLLM", "More arguments for the vLLM that is started.")

    max_batch_size: Count = _setting(8, "Batching", "Pages in a batch.")
    batch_wait_ms: float = _setting(25, "Batching", "How long a page waits for batch mates.", ge=0, le=1e9)
    max_queue_size: Count = _setting(128, "Batching", "Waiting pages, beyond which new uploads are refused.")
    bulk_share: float = _setting(0.1, "Batching", "The share of the engine that jobs keep under uploads.", gt=0, lt=1)
    batch_log: Path | None = _setting(None, "Batching", "File for one JSON line per batch.")

    page_timeout_seconds: Amount = _setting(600, "Limits", "One page in the engine, or one file's conversion.")
    max_file_mb: Amount = _setting(1024, "Limits", "The size of one file.")
    max_megapixels: Amount = _setting(120, "Limits", "The size of one image.")
    max_pages: Count = _setting(10_000, "Limits", "Pages in one file.")
    max_members: Count = _setting(10_000, "Limits", "Files in one zip, message or portfolio, with those nested in it.")
    max_unpacked_mb: Amount = _setting(4096, "Limits", "The size of all those once they are unpacked.")
    max_depth: int = _setting(8, "Limits", "Containers within each other.", ge=1, le=50)
    worker_memory_mb: int = _setting(1400, "Limits", "A worker that grows past this is replaced.", ge=300)

    log_level: Literal["debug", "info", "warning", "error"] = _setting("info", "Logs", "The least that is logged.")
    log_format: Literal["text", "json"] = _setting("text", "Logs", "Logs for a terminal, or as JSON lines.")

    host: str = _setting("127.0.0.1", "Server", "The address to listen on.")
    port: int = _setting(8000, "Server", "The port to listen on.", ge=0, le=65535)
    data_dir: Path | None = _setting(None, "Server", "Where jobs are kept. By default ~/.local/state/ocrmill/PORT.")
    database_url: str | None = _setting(None, "Server", "The PostgreSQL that replicas share.", repr=False)
    files_url: str | None = _setting(None, "Server", "The s3://bucket/prefix that replicas share.")
    teams_file: Path | None = _setting(None, "Server", "A TOML file of teams, with their keys and limits.")
    api_key: list[str] = _setting([], "Server", "Bearer key. Repeat it for several tenants.", repr=False)
    allow_unauthenticated: bool = _setting(False, "Server", "Listen beyond loopback without a key.")
    allowed_host: list[str] = _setting([], "Server", "A public name of this server, needed behind a proxy.")
    timeout_seconds: Amount = _setting(900, "Server", "One deadline for a whole /ocr request.")
    max_latency_ms: Amount | None = _setting(None, "Server", "Refuse an upload whose first page would take longer.")
    max_documents: Count = _setting(16, "Server", "Multi-page uploads being read at once.")
    idle_timeout_seconds: Amount = _setting(60, "Server", "When a caller that neither sends nor reads is dropped.")
    max_uploads: Count = _setting(256, "Server", "Uploads arriving at once.")
    drain_seconds: float = _setting(25, "Server", "How long SIGTERM waits for work in hand.", ge=0)
    retention_hours: Amount = _setting(168, "Server", "How long finished jobs and stored files are kept.")
    disk_quota_mb: Amount = _setting(20_480, "Server", "The most that jobs and stored files may take.")
    jaeger_url: str | None = _setting(None, "Server", "Jaeger's UI, for links from the web page to traces.")
    allow_webhook: list[str] = _setting(
        [], "Server", "An address that webhooks may go to. With a slash at its end, all under it. Repeatable."
    )
    webhook_secret: str | None = _setting(None, "Server", "The secret that signs them: whsec_ and Base64.", repr=False)

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Loads the settings. What is given beats an OCRMILL_ variable, which beats a SUYA_ one."""
        values = {name: value for name, value in given.items() if value is not None and value != []}
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f"{_origin_of(str(name), values)}: " for name in problem["loc"][:1])
            raise OcrmillError("bad_settings", place + problem["msg"].removeprefix("Value error, ")) from None

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        variables = EnvSettingsSource(settings_cls)
        # A file of variables from Windows ends each with a CR.
        variables.env_vars = {name: text.strip() for name, text in variables.env_vars.items() if text and text.strip()}
        return init_settings, variables

    @field_validator("vllm_url", "api_key", "allowed_host", "allow_webhook", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value

    @field_validator("vllm_url", "jaeger_url", "allow_webhook")
    @classmethod
    def _check_urls(cls, value: list[str] | str | None) -> Any:
        for url in [value] if isinstance(value, str) else value or []:
            check_url(url)
        return value

    @field_validator("api_key", "vllm_api_key")
    @classmethod
    def _check_keys(cls, value: list[str] | str | None) -> Any:
        for key in [value] if isinstance(value, str) else value or []:
            check_key(key)
        return value

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: str | None) -> str | None:
        if url and not url.startswith(("postgresql://", "postgres://")):
            raise ValueError("Write it as postgresql://user:password@host/name.")
        return url

    @field_validator("files_url")
    @classmethod
    def _check_files_url(cls, url: str | None) -> str | None:
        if url and not (url.startswith("s3://") and urlsplit(url).netloc):
            raise ValueError("Write it as s3://bucket/prefix.")
        return url

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, secret: str | None) -> str | None:
        if secret is None or _MIN_SECRET_BYTES <= len(_secret_bytes(secret)) <= _MAX_SECRET_BYTES:
            return secret
        raise ValueError(
            f"Give {_MIN_SECRET_BYTES} to {_MAX_SECRET_BYTES} bytes in Base64. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )

    @field_validator("lang")
    @classmethod
    def _check_lang(cls, value: str) -> str:
        try:
            return canonical_lang(value)
        except OcrmillError as error:
            raise ValueError(error.message.removeprefix("lang: ")) from None

    @field_validator("vllm_command", "vllm_args")
    @classmethod
    def _check_quoting(cls, value: str | None) -> str | None:
        shlex.split(value or "")
        return value and value.strip()

    @field_validator("models", "model_file", "batch_log", "data_dir", "teams_file")
    @classmethod
    def _make_absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        if self.models and not self.models.is_dir():
            raise ValueError(f"--models: {self.models} is not a folder.")
        if self.model_file and self.model_family:
            raise ValueError("Give one of --model-file and --model-family.")
        return self

    @model_validator(mode="after")
    def _check_webhooks(self) -> Self:
        if self.allow_webhook and not self.webhook_secret:
            raise ValueError("--allow-webhook needs --webhook-secret, with which receivers know the sender.")
        if any("@" in urlsplit(url).netloc for url in self.allow_webhook):
            raise ValueError("--allow-webhook: leave out the user and password. The signature proves the sender.")
        return self

    @property
    def engine_name(self) -> str:
        return self.engine or ("vllm" if self.vllm_url else "embedded")

    @property
    def limits(self) -> Limits:
        return Limits(
            file_bytes=round(self.max_file_mb * 2**20),
            pixels=round(self.max_megapixels * 1e6),
            pages=self.max_pages,
            depth=self.max_depth,
            members=self.max_members,
            unpacked_bytes=round(self.max_unpacked_mb * 2**20),
        )

    def shown(self) -> dict[str, Any]:
        """Gives the settings without keys, or anything that might hold one."""
        values = self.model_dump(mode="json", exclude=set(_SECRETS))
        urls = [urlsplit(url) for url in self.vllm_url]
        return values | {"vllm_url": [url._replace(netloc=url.netloc.rpartition("@")[2]).geturl() for url in urls]}


def _origin_of(name: str, given: dict[str, Any]) -> str:
    """Names the flag or the variable that a setting's value came from."""
    variables = [] if name in given else [each for each in _variables_of(name) if os.environ.get(each, "").strip()]
    return variables[0] if variables else flag_of(name)


def _secret_bytes(secret: str) -> bytes:
    """Decodes a webhook secret, with or without its padding. Gives nothing for one that is not Base64."""
    text = secret.removeprefix("whsec_").rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_key(key: str) -> str:
    if not (key and key.isascii() and key.isprintable() and " " not in key):
        raise ValueError("A key is one or more ASCII characters without spaces.")
    return key


def check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Give a whole URL, such as http://127.0.0.1:8001.")
