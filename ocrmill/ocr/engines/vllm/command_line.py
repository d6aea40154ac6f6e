"""The arguments and variables with which vLLM serves a family on a given card."""

import math
import shlex

from ocrmill.ocr.engines.vllm.machine import Gpu
from ocrmill.ocr.families.family import Family

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # That sampler is compiled at start, by an nvcc that pip does not bring. OCR hardly samples.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    # CUDA would count the cards by their speed, and so take another than the one that nvidia-smi measured.
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
}

_MIN_MEMORY_SHARE, _MAX_MEMORY_SHARE = 0.05, 0.85
_SPARE_GIGABYTES = 0.8  # vLLM measures what is free only after its own CUDA context has taken some.
_SHARE_FLAG = "--gpu-memory-utilization"
# This is `_memory_share` for a shell. A card that tells no sizes gets the most.
_SHARE_AT_START = (
    "nvidia-smi --query-gpu=memory.total,memory.free --format=csv,noheader,nounits | awk -F, 'NR == 1 { "
    f"s = $1 + 0 ? int(100 * ($2 - {1024 * _SPARE_GIGABYTES}) / $1) / 100 : 1; "
    f"print (s > {_MAX_MEMORY_SHARE} ? {_MAX_MEMORY_SHARE} : s < {_MIN_MEMORY_SHARE} ? {_MIN_MEMORY_SHARE} : s) }}'"
)


def serve_arguments(model: str, family: Family, gpu: Gpu | None) -> list[str]:
    """Gives the arguments of `vllm serve`.

    The prefix cache is off: no two pages share a prefix, and it is reported to corrupt answers under Surya's MTP.
    """
    card = gpu or Gpu("unknown")
    arguments = ["serve", model, "--scheduling-policy", "priority", "--no-enable-prefix-caching"]
    arguments += ["--mm-processor-cache-gb", "0", "--limit-mm-per-prompt", '{"image": 1, "video": 0}']
    if gpu:
        arguments += [_SHARE_FLAG, f"{_memory_share(gpu):g}"]
    return arguments + family.launch_flags(round(card.gigabytes) or 1, card.has_bfloat16)


def shell_command(program: str, arguments: list[str], more: str, measures_at_start: bool) -> str:
    """Gives the whole command for a shell.

    One that is stored measures the free memory at each start, since a vLLM may hold the card while it is written.
    """
    variables = [f"{name}={value}" for name, value in ENVIRONMENT.items()]
    ours = list(map(shlex.quote, arguments))
    if measures_at_start and _SHARE_FLAG in ours:
        ours[ours.index(_SHARE_FLAG) + 1] = f'"$({_SHARE_AT_START})"'
    return " ".join(
        [shlex.join(["env", *variables, *shlex.split(program)]), *ours, *map(shlex.quote, shlex.split(more))]
    )


def _memory_share(gpu: Gpu) -> float:
    """vLLM refuses to start if it is told to take more than is free."""
    share = math.floor(100 * (gpu.free_gigabytes - _SPARE_GIGABYTES) / gpu.gigabytes) / 100
    return max(_MIN_MEMORY_SHARE, min(_MAX_MEMORY_SHARE, share))
