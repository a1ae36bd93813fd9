"""Part of the study on real models meets its thresholds."""

import sys

import pytest

from support import native


@pytest.mark.heavy
def test_real_models():
    models = ["Llama", "Mixtral", "GPT-2", "ResNet", "nn.Transformer", "Mamba"]
    script = native.ROOT / "benchmarks/study_diagnosis.py"
    done = native.run([sys.executable, script, *models], timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    *rows, total = (line.split(" | ") for line in done.stdout.splitlines()[2:])
    assert [row[0].removeprefix("| ") for row in rows] == models
    assert int(total[1]) > 400
