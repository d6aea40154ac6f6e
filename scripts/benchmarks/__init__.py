"""The measurements in docs/benchmarks.md. Run each alone, with scripts/benchmark."""
