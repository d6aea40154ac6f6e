"""What this machine offers a vLLM of its own, and what it lacks."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ocrmill.ocr.families.family import Family

_QUERY = "--query-gpu=name,memory.total,memory.free,driver_version,compute_cap"
_ASSUMED_GIGABYTES = 24.0
_CUDA_13_DRIVER, _CUDA_13_CAPABILITY = 580, 7.5
_BFLOAT16_CAPABILITY = 8
_FLASHINFER_GENERATION = 10  # On these cards vLLM chooses FlashInfer's attention, which is compiled or downloaded.
_WORKING_GIGABYTES = 2.5  # Besides the weights, vLLM needs this for its activations and a few pages' cache.
_ABOUT_PYTHON = """
import importlib.metadata, os, sysconfig
print(os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")))
names = {package.name.replace("_", "-") for package in importlib.metadata.distributions()}
print("nvidia-cuda-runtime-cu12" in names, "flashinfer-cubin" in names)
"""


@dataclass(frozen=True)
class Gpu:
    """Describes a card. What the driver does not tell is assumed to be that of a current card."""

    name: str
    gigabytes: float = _ASSUMED_GIGABYTES
    free_gigabytes: float = _ASSUMED_GIGABYTES
    driver: int | None = None
    capability: float = _BFLOAT16_CAPABILITY

    @property
    def has_bfloat16(self) -> bool:
        return self.capability >= _BFLOAT16_CAPABILITY


class Finding(NamedTuple):
    """Reports on one thing that was checked. `remedy` is empty if all is well."""

    subject: str
    state: str
    remedy: str = ""


def find_gpu() -> Gpu | None:
    """Describes the card that vLLM will take."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if chosen in ("", "-1"):
        return None
    command = ["nvidia-smi", _QUERY, "--format=csv,noheader,nounits"]
    with suppress(OSError, subprocess.SubprocessError, ValueError, IndexError):
        # A slice of a card cannot be asked for by its name, so the first card stands for it.
        command += [] if chosen == "0" or chosen.startswith("MIG") else ["-i", chosen]
        row = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.splitlines()[0]
        name, total, free, driver, capability = (value.strip() for value in row.rsplit(",", 4))
        sizes = [int(size) / 1024 if size.isdecimal() else _ASSUMED_GIGABYTES for size in (total, free)]
        generation = float(capability) if capability[:1].isdecimal() else _BFLOAT16_CAPABILITY
        return Gpu(name, sizes[0], sizes[1], int(driver.split(".")[0]), generation)
    return Gpu("an AMD card") if Path("/dev/kfd").exists() else None  # AMD's driver makes this device.


def examine(program: str, family: Family, gpu: Gpu) -> list[Finding]:
    """Looks for what is known to stop vLLM as it starts."""
    has_headers, is_for_cuda_12, has_kernels = _about_python(program)
    needed = family.weights_gigabytes + _WORKING_GIGABYTES
    precision = "" if gpu.has_bfloat16 else ", without bfloat16"
    remedy = (
        f"vLLM's build for CUDA 13 needs compute capability {_CUDA_13_CAPABILITY}, as of a T4, and this card has "
        f"{gpu.capability}. Use a newer card, or --engine embedded."
    )
    is_too_old = gpu.capability < _CUDA_13_CAPABILITY and not is_for_cuda_12
    findings = [Finding("GPU", f"{gpu.name}, {gpu.gigabytes:.0f} GB{precision}", remedy if is_too_old else "")]
    if gpu.driver:
        remedy = f"Install driver {_CUDA_13_DRIVER} or newer, which vLLM's build for CUDA 13 needs."
        is_too_old = gpu.driver < _CUDA_13_DRIVER and not is_for_cuda_12
        findings.append(Finding("driver", str(gpu.driver), remedy if is_too_old else ""))
    remedy = f"This model needs about {needed:.0f} GB. Stop what else uses the card, or choose a smaller --model."
    findings.append(
        Finding("free memory", f"{gpu.free_gigabytes:.1f} GB", remedy if gpu.free_gigabytes < needed else "")
    )
    compiler = shutil.which(os.environ.get("CC", "gcc")) or shutil.which("clang")
    remedy = "Triton compiles its kernels at start. Install gcc, as with: apt install build-essential"
    findings.append(Finding("compiler", compiler or "none", "" if compiler else remedy))
    if not has_headers:
        remedy = "Triton compiles against them. Install them for vLLM's Python, as with: apt install python3-dev"
        findings.append(Finding("Python headers", "none", remedy))
    if int(gpu.capability) == _FLASHINFER_GENERATION and not (has_kernels or _has_nvcc()):
        remedy = f"This card needs FlashInfer's, and there is no nvcc to compile them. Run: {program} download-kernels"
        findings.append(Finding("kernels", "none", remedy))
    return findings


def _has_nvcc() -> bool:
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return bool(shutil.which("nvcc") or shutil.which("nvcc", path=Path(home, "bin")))


def _about_python(program: str) -> tuple[bool, bool, bool]:
    """Tells whether vLLM's Python has its headers, CUDA 12 and FlashInfer's kernels.

    Of any other program, the usual is assumed.
    """
    with suppress(OSError, subprocess.SubprocessError, ValueError):
        python = Path(shutil.which(program) or program).resolve().with_name("python")
        output = subprocess.run([python, "-c", _ABOUT_PYTHON], capture_output=True, text=True, timeout=30).stdout
        has_headers, is_for_cuda_12, has_kernels = (word == "True" for word in output.split())
        return has_headers, is_for_cuda_12, has_kernels
    return True, False, True
