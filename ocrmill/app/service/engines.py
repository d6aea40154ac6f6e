"""Makes the engine that the settings ask for."""

from ocrmill.app.settings import Settings
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.embedded.engine import EmbeddedEngine
from ocrmill.ocr.workers.worker import WorkerLimits


def worker_limits(settings: Settings, seconds: float) -> WorkerLimits:
    return WorkerLimits(seconds, settings.worker_memory_mb * 2**20)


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
    )
    config = VllmConfig(
        fleet, settings.model_family, settings.surya_mode, settings.vllm_command or None, settings.vllm_args
    )
    if settings.engine_name == "vllm":
        return VllmEngine(config, workers, limits)
    return AutoEngine(embedded, VllmEngine(config, max(1, workers // 2), limits), settings.escalate_below)
