"""The script, the workflow and the contributors' files agree with the repository."""

import re
import shutil
import sys

import pytest

from support import native

ROOT = native.ROOT
SCRIPT = ROOT / ".ci/run"


def test_the_workflow_runs_the_stages_of_the_script():
    stages = re.search(r"^all=\((.*)\)$", SCRIPT.read_text(), re.MULTILINE)[1].split()
    workflow = (ROOT / ".github/workflows/ci.yml").read_text()
    assert re.findall(r"^ +- ([\w-]+)$", workflow, re.MULTILINE) == stages
    assert set(stages) <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_files_that_the_contributing_page_names_exist():
    page = (ROOT / "CONTRIBUTING.md").read_text()
    paths = re.findall(r"(?:`|\]\()((?:csrc|docs|errors|python|requirements|tests)/[^`#) ]*)", page)
    assert len(paths) > 40
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_generated_files_are_marked(tmp_path):
    outputs = ["--cpp-out", tmp_path / "csrc/include", "--python-out", tmp_path / "python"]
    done = native.run([sys.executable, "-m", "errbridge", "generate", ROOT / "errors", *outputs])
    assert done.returncode == 0, done.stderr
    generated = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    (tmp_path / ".gitattributes").write_text((ROOT / ".gitattributes").read_text())
    native.run(["git", "init"], cwd=tmp_path)
    marks = native.run(["git", "check-attr", "linguist-generated", *generated], cwd=tmp_path)
    assert marks.stdout.splitlines() == [f"{path}: linguist-generated: set" for path in generated]
    assert len(generated) > 20


@pytest.mark.parametrize(
    ("python", "complaint"),
    [("false", "false is not CPython 3.11"), ("true", "micromamba is not on PATH")],
)
def test_a_missing_prerequisite_stops_the_script_at_once(python, complaint, tmp_path):
    for program in ("bash", "dirname"):
        (tmp_path / program).symlink_to(shutil.which(program))
    (tmp_path / "dpkg-query").symlink_to(shutil.which("true"))
    done = native.run([SCRIPT], env={"PATH": str(tmp_path), "PYTHON": python})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f".ci/run: {complaint}")
