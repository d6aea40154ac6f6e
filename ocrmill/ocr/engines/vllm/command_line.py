"""The arguments and variables with which vLLM serves a family on a given card."""

import math

from ocrmill.ocr.engines.vllm.machine import Gpu
from ocrmill.ocr.families.family import Family

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # That sampler is compiled at start, by an nvcc that pip does not bring. OCR hardly samples.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
}

_MAX_MEMORY_SHARE = 0.85
_SPARE_GIGABYTES = 0.8  # vLLM measures what is free only after its own CUDA context has taken some.


def serve_arguments(model: str, family: Family, gpu: Gpu | None) -> list[str]:
    """Gives the arguments of `vllm serve`.

    The prefix cache is off: no two pages share a prefix, and it is reported to corrupt answers under Surya's MTP.
    """
    card = gpu or Gpu("unknown")
    arguments = ["serve", model, "--scheduling-policy", "priority", "--no-enable-prefix-caching"]
    arguments += ["--mm-processor-cache-gb", "0", "--limit-mm-per-prompt", '{"image": 1}']
    if gpu:  # vLLM refuses to start if it is told to take more than is free.
        share = math.floor(100 * (gpu.free_gigabytes - _SPARE_GIGABYTES) / gpu.gigabytes) / 100
        arguments += ["--gpu-memory-utilization", f"{max(0.05, min(_MAX_MEMORY_SHARE, share)):g}"]
    return arguments + family.launch_flags(round(card.gigabytes) or 1, card.has_bfloat16)
