"""Says in words what the trials showed."""

from ocrmill.app.bench.trials import Trial

_MIN_GAIN = 1.15  # A smaller gain may be noise.


def verdict(trials: list[Trial], engine: str, workers: int) -> str:
    if failures := sum(trial.failures for trial in trials):
        return f"No verdict: {failures} page(s) failed or were cut off. `ocrmill ocr` on the same files tells why."
    off = max((trial for trial in trials if not trial.batching), key=lambda trial: trial.pages_per_second)
    on = max((trial for trial in trials if trial.batching), key=lambda trial: trial.pages_per_second)
    gain = on.pages_per_second / off.pages_per_second
    if gain >= _MIN_GAIN:
        result = f"Batching gives {gain:.1f}x the pages per second, at a concurrency of {on.concurrency}."
        if engine == "embedded":
            return f"{result} Pages are spread over {workers} workers; stacking them in one gains nothing on a CPU."
        if on.concurrency == trials[-1].concurrency:
            result += " It was still the most tried, so try more."
        cause = f"vLLM worked on {on.mean_in_flight:.1f} pages at once. That number makes the gain, not the batch size."
        return f"{result} {cause}"
    if max(trial.concurrency for trial in trials) == 1:
        cause = "one request at a time leaves nothing to batch. Try --concurrency 1,4,16"
    elif engine != "embedded":
        cause = (
            "vLLM is no faster with several pages than with one: it is short of compute, or held to one. "
            "See its --max-num-seqs and --max-in-flight"
        )
    elif workers == 1:
        cause = "one worker reads one page at a time either way. More cores would help"
    else:
        cause = "a lone page already spreads its lines over the idle cores, so the CPU is full either way"
    return f"No gain ({gain:.2f}x), because {cause}."
