"""Descriptions of derived tensors, in C++."""

from pathlib import Path

import pytest

from support import native


@pytest.mark.parametrize("case", native.cases_of(Path(__file__).with_name("lineage_main.cpp")))
def test_case(case):
    native.run_case("lineage_main", case)
