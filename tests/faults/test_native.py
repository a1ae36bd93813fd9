"""Sinks in C++ alone, on many threads."""

from pathlib import Path

import pytest

from support import native


@pytest.mark.parametrize("case", native.cases_of(Path(__file__).with_name("faults_main.cpp")))
def test_case(case):
    native.run_case("faults_main", case)
