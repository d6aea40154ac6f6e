"""Makes the engine that the settings ask for."""

from functools import partial
from typing import TYPE_CHECKING

from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.embedded.calls import read_page
from ocrmill.ocr.engines.embedded.engine import EmbeddedEngine
from ocrmill.ocr.workers.worker import WorkerLimits

if TYPE_CHECKING:
    from ocrmill.ocr.families.choice import FamilyChoice


def worker_limits(settings: Settings, seconds: float) -> WorkerLimits:
    return WorkerLimits(seconds, settings.worker_memory_mb * 2**20)


def family_choice(settings: Settings) -> "FamilyChoice":
    from ocrmill.ocr.families.choice import FamilyChoice  # Its parsers are slow to import, and only vLLM needs them.

    return FamilyChoice(settings.model_family, settings.model_file, settings.surya_mode)


def make_engine(settings: Settings, workers: int) -> Engine:
    limits = worker_limits(settings, settings.page_timeout_seconds)
    embedded = EmbeddedEngine(settings.models, workers, limits)
    if settings.engine_name == "embedded":
        return embedded

    # The HTTP client is slow to import, and the default engine does without it.
    from ocrmill.ocr.engines.auto import AutoEngine
    from ocrmill.ocr.engines.vllm.engine import VllmConfig, VllmEngine
    from ocrmill.ocr.engines.vllm.fleet import FleetConfig

    fleet = FleetConfig(
        urls=tuple(settings.vllm_url),
        api_key=settings.vllm_api_key,
        model=settings.model,
        max_in_flight=settings.max_in_flight,
        stall_seconds=min(settings.vllm_stall_seconds, 0.8 * settings.page_timeout_seconds),
        wait_seconds=settings.engine_wait_seconds,
    )
    config = VllmConfig(fleet, family_choice(settings), settings.vllm_command or None, settings.vllm_args)
    read_on_cpu = partial(read_page, settings.models)
    if settings.engine_name == "vllm":
        return VllmEngine(config, workers, limits, read_on_cpu)
    return AutoEngine(embedded, VllmEngine(config, max(1, workers // 2), limits, read_on_cpu), settings.escalate_below)


def check_own_lang(engine: Engine, settings: Settings) -> None:
    try:
        engine.check_lang(settings.lang)
    except OcrmillError as error:
        raise OcrmillError("bad_settings", f"--{error.message}") from None
