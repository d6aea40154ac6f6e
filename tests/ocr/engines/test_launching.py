"""Starting a vLLM of our own. A script stands in for nvidia-smi."""

import os
import shlex
import subprocess
import sys

import psutil
import pytest

from ocrmill.app.examples import REPORT_TEXT
from ocrmill.ocr import EngineUnavailable, OcrmillError
from ocrmill.ocr.engines.vllm import launcher, machine
from ocrmill.ocr.families.choice import FamilyChoice
from tests.support.documents import encoded, tagged_image
from tests.support.forked import ocrmill
from tests.support.running import descendants, is_gone, server_process, simulated_vllm_process, wait_for
from tests.support.simulated_vllm import GRANITE, doctags

SIMULATOR = shlex.join([sys.executable, "-m", "tests.support.simulated_vllm"])


async def test_without_a_gpu_nothing_is_started(reading, monkeypatch):
    monkeypatch.setattr(launcher, "find_gpu", lambda: None)
    with pytest.raises(EngineUnavailable, match="No GPU"):
        async with reading(engine="vllm", vllm_url=[]):
            pass


async def test_a_vllm_that_cannot_start_is_quoted(reading):
    command = shlex.join([sys.executable, "-c", "raise SystemExit('out of memory')"])
    with pytest.raises(EngineUnavailable, match="last lines were:\nout of memory"):
        async with reading(engine="vllm", vllm_url=[], vllm_command=command, model_family="granite-docling"):
            pass


@pytest.mark.slow
def test_our_own_vllm_is_restarted_and_never_left_behind(tmp_path):
    with server_process(
        tmp_path, "--engine", "vllm", "--vllm-command", SIMULATOR, "--model-family", "granite-docling", "--workers", 1
    ) as http:

        def running_vllm():
            commands = {child: child.cmdline() for child in descendants(http.process) if not is_gone(child)}
            return next(
                (child for child, words in commands.items() if words[1:3] == ["-m", "tests.support.simulated_vllm"]),
                None,
            )

        first = running_vllm()
        assert "--host 127.0.0.1" in " ".join(first.cmdline()) and "priority" in first.cmdline()
        first.kill()
        wait_for(lambda: http.post("/ocr", files={"file": encoded(tagged_image(3))}).json().get("text") == "page 3")
        second = running_vllm()
        assert isinstance(second, psutil.Process) and second != first
        http.process.kill()
        wait_for(lambda: is_gone(second))


async def test_our_own_vllm_with_another_model_stops_the_start_and_its_arguments_stay_out_of_the_log(reading, caplog):
    settings = {"vllm_command": f"{SIMULATOR} serve other", "vllm_args": "--hf-token sesame", "model": GRANITE}
    with pytest.raises(OcrmillError, match="--model"):
        async with reading(engine="vllm", vllm_url=[], **settings):
            pass
    assert "Starting vLLM" in caplog.text and "sesame" not in caplog.text


@pytest.fixture
def card(tmp_path, monkeypatch):
    def plug_in(free=24000, driver="580.82.07", capability="8.9", name="A Card, "):
        program = tmp_path / "nvidia-smi"
        program.write_text(f"#!/bin/sh\necho '{name}24564, {free}, {driver}, {capability}'\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return plug_in


def test_the_command_fits_the_model_and_the_card(card):
    card()
    surya = ocrmill("vllm-command").stdout
    assert "SAMPLER=0 CUDA_DEVICE_ORDER=PCI_BUS_ID vllm serve datalab-to/surya-ocr-2" in surya
    assert (
        all(flag in surya for flag in ("--no-enable-prefix-caching", "utilization 0.85", "mtp"))
        and "dtype" not in surya
    )
    card(free=13000, capability="7.5")
    granite = ocrmill("vllm-command", "--model", GRANITE).stdout
    assert "--dtype float32" in granite and "utilization 0.49" in granite and "mtp" not in granite


def test_a_stored_command_takes_the_memory_that_is_free_when_it_runs(card):
    card(free=3000)
    command = ocrmill("vllm-command", "--measure-at-start", "--vllm-command", "echo").stdout
    assert "nvidia-smi" in command
    for free, share in ((24000, "0.85"), (13000, "0.49")):
        card(free=free, name="")
        assert f"utilization {share} " in subprocess.check_output(["sh", "-c", command], text=True)


@pytest.mark.parametrize("name", ["chandra", "lightonocr", "surya"])
def test_models_with_a_state_for_each_seat_get_few_seats_and_no_advice_of_float32(name):
    family = FamilyChoice(name).family_of()
    flags = family.launch_flags(16, has_bfloat16=False)
    assert int(flags[flags.index("--max-num-seqs") + 1]) <= 64
    assert "float32" not in [*flags, *family.float16_remedy.replace(".", " ").split()]


@pytest.mark.parametrize("capability, wanted", [(7.0, ["GPU"]), (7.5, []), (10.0, ["kernels"]), (12.0, [])])
def test_a_card_that_vllms_build_cannot_serve_is_a_problem(monkeypatch, capability, wanted):
    monkeypatch.setattr(machine, "_about_python", lambda _: (True, False, False))
    monkeypatch.setattr(machine, "_has_nvcc", lambda: False)
    findings = machine.examine("vllm", FamilyChoice().family_of(GRANITE), machine.Gpu("A Card", capability=capability))
    assert [one.subject for one in findings if one.remedy and one.subject != "compiler"] == wanted


async def test_a_vllm_that_dies_shows_its_root_cause_and_what_the_machine_lacks(reading, card):
    card(driver="550.54.15")
    script = (
        "print('(EngineCore pid=7) ERROR [core.py:9] \\x1b[31mRuntimeError: The NVIDIA driver is too old')\n"
        "print('  File x\\n' * 200)\nraise RuntimeError('Engine core initialization failed. See root cause above.')"
    )
    with pytest.raises(EngineUnavailable) as raised:
        async with reading(
            engine="vllm", vllm_url=[], vllm_command=shlex.join([sys.executable, "-c", script]), model=GRANITE
        ):
            pass
    cause, remedy, *_ = raised.value.message.splitlines()
    assert cause.endswith("root cause: RuntimeError: The NVIDIA driver is too old") and "driver 580" in remedy


def test_check_names_each_problem_of_the_machine_with_its_remedy(card):
    card(free=2000, driver="550.54.15")
    result = ocrmill("check", "--engine", "vllm", "--vllm-command", SIMULATOR, "--model-family", "deepseek-ocr")
    problems = [
        line.split(":")[0].split(None, 1)[1] for line in result.stdout.splitlines() if line.startswith("PROBLEM")
    ]
    assert (result.returncode, problems[:2]) == (1, ["driver", "free memory"]) and "needs about 10 GB" in result.stdout


@pytest.mark.parametrize(
    "answer, status, words",
    [(doctags(REPORT_TEXT), 0, "100% right"), ("!" * 50, 1, "float16"), (doctags("Other words"), 1, "--model-family")],
    ids=["right", "only marks", "wrong"],
)
def test_check_reads_a_known_page_through_each_engine(no_tesseract, answer, status, words):
    with simulated_vllm_process("--answer", answer) as (url, _):
        result = ocrmill("check", "--engine", "auto", "--vllm-url", url)
    embedded, through_vllm = result.stdout.split("\n", 1)
    assert embedded.startswith("ok") and "100% right" in embedded
    assert result.returncode == status and words in through_vllm


def test_check_says_how_many_cores_the_default_check_would_take(no_tesseract):
    with simulated_vllm_process("--answer", doctags(REPORT_TEXT)) as (url, _):
        result = ocrmill("check", "--vllm-url", url, "--workers", 1, "--max-in-flight", 64)
    assert result.returncode == 0 and "64 seats would take" in " ".join(result.stdout.split())
