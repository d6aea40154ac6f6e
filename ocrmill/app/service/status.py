"""The service's state for /stats and /metrics, and in one sentence what limits it."""

import time
from statistics import mean
from typing import Any

from ocrmill.app.service.service import Service

_REFUSING_SECONDS = 10
_LIMITS = {
    "queue_full": "--max-queue-size",
    "too_many_documents": "--max-documents",
    "too_many_uploads": "--max-uploads",
    "latency_unreachable": "max_latency_ms",
}


def gauges(service: Service) -> dict[str, float]:
    return {
        "in_flight": len(service.batcher.running),
        "waiting": service.batcher.waiting,
        "waiting_interactive": service.batcher.scheduler.waiting(bulk=False),
        "backlog_pages": service.backlog_pages,
        "capacity": service.engine.capacity,
        "slots_in_use": len(service.streams.slots.held),
        "slots_free": service.streams.slots.free,
        **service.engine.load(),
    }


def stats(service: Service, replicas: int) -> dict[str, Any]:
    return {
        "bottleneck": bottleneck(service, replicas),
        "time": time.time(),
        "engine": service.engine.name,
        "model": service.engine.model,
        "ready": service.unready_reason is None,
        **gauges(service),
        "backlog_job_pages": service.unread_job_pages(),
        "backlog_seconds": _backlog_seconds(service, replicas),
        "replicas": replicas,
        **service.recorder.summary(),
        "settings": service.settings.shown() | {"engine": service.engine.name, "workers": service.workers},
    }


def _backlog_seconds(service: Service, replicas: int) -> float | None:
    """Estimates the backlog's time. Gives None while no pace is known, or nothing can be read."""
    pages, seconds = service.backlog_pages, service.batcher.clocks.pace.seconds
    if pages and (seconds is None or service.unavailable_reason or service.hold_reason):
        return None
    return round(pages * (seconds or 0) / replicas, 1)


def bottleneck(service: Service, replicas: int = 1) -> str:
    """Says what limits throughput now, and which setting would help."""
    if service.unavailable_reason:
        return f"Nothing is being read: {service.unavailable_reason}"
    if service.hold_reason:
        return service.hold_reason.message
    refusals = service.recorder.recent_refusals(_REFUSING_SECONDS)
    if codes := [code for code, _ in refusals.most_common() if code in _LIMITS]:
        is_full = service.batcher.running and not service.engine.room()[0]
        remedy = _why_full(service) if is_full else "Raise that, or send the work as jobs."
        refused = f"{refusals[codes[0]]} in the last {_REFUSING_SECONDS} s"
        return f"Uploads are being refused at {_LIMITS[codes[0]]}: {refused}. {remedy}"
    recent = service.recorder.recent()[-50:]
    batcher, window, backlog = service.batcher, service.settings.batch_wait_ms / 1000, service.backlog_pages
    members = [member for record in recent for member in record.members]
    waited = mean(member.wait_seconds for member in members) if members else 0
    worked = mean(member.process_seconds or 0 for member in members) if members else 0
    lone_batches = sum(record.reason == "window" and record.size == 1 for record in recent)
    is_window_wasted = window > 0.3 * worked and lone_batches > 0.8 * len(recent)
    window_advice = ""
    if is_window_wasted:
        window_advice = (
            f"Pages wait {window * 1000:g} ms for batch mates that do not come; "
            "lower --batch-wait-ms, or send more requests at once."
        )
    if not backlog and not batcher.running and not batcher.waiting:
        return f"The server is idle, so only the lack of work limits it. {window_advice}".strip()
    is_full_now = backlog > len(batcher.running) and not service.engine.room()[0]
    was_full_lately = waited > 2 * window + 0.25 * worked
    if batcher.running and (is_full_now or was_full_lately):
        return _why_full(service)
    if service.unread_job_pages() > service.engine.capacity * replicas:
        remedy = (
            "the database and the bucket are near" if service.settings.database_url else "--data-dir is on a fast disk"
        )
        return (
            f"Jobs have {service.unread_job_pages()} pages left and the engine has room, "
            f"so opening files and storing results limit throughput; see that {remedy}."
        )
    if window_advice:
        return window_advice
    return (
        f"Callers limit throughput: {len(batcher.running)} page(s) in flight where {service.engine.capacity} fit, "
        "so send more requests at once; no setting would help."
    )


def _why_full(service: Service) -> str:
    load, workers = service.engine.load(), service.workers
    is_vllm_full = load.get("vllm_waiting") or load.get("vllm_turns_away")
    if service.engine.name == "embedded" or (service.engine.name == "auto" and not is_vllm_full):
        return (
            f"The CPU limits throughput: all {workers} worker(s) are busy, so add cores and raise --workers, "
            "or use --engine vllm; larger batches would not help."
        )
    if load.get("vllm_turns_away"):
        return (
            f"vLLM, or a gateway before it, turns requests away beyond {load['in_flight_limit']:g} at once; "
            "raise its limit, or add a replica with --vllm-url."
        )
    if service.engine.check_note and not load["vllm_waiting"]:
        return service.engine.check_note
    if load["waiting_for_workers"] > max(2 * workers, load["vllm_waiting"]):
        return f"Preparing pages limits throughput: all {workers} worker(s) are busy, so add cores and raise --workers."
    if load["vllm_waiting"]:
        return (
            f"vLLM is full, with {load['vllm_running']:g} running and {load['vllm_waiting']:g} waiting, "
            "so batches near 1 are healthy; for more, add a replica with --vllm-url or raise vLLM's --max-num-seqs."
        )
    if service.settings.max_in_flight:
        return "--max-in-flight holds pages back while vLLM has room; raise or unset it."
    return f"vLLM has room, and --max-in-flight, now {service.engine.capacity} pages, is rising by itself."
