"""The benchmarks that CI does not run still fit the package."""

import importlib

import pytest

from tests.support.running import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "scripts/benchmarks").glob("[a-z]*.py")))
def test_each_benchmark_can_be_imported(name):
    assert importlib.import_module(f"scripts.benchmarks.{name}").__doc__
