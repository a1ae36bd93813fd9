"""The manual's code runs, its quotations are current, and its links lead somewhere."""

import re
import sys

import pytest

from support import native

PAGES = [native.ROOT / "README.md", *sorted((native.ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- quotes (\S+) -->\n)?^```(\w+)\n(.*?)^```$", re.S | re.M)


def samples(page, language):
    blocks = BLOCK.findall(page.read_text())
    return "\n".join(text for quoted, tag, text in blocks if tag == language and not quoted)


def having(language):
    pages = [page for page in PAGES if samples(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@having("python")
def test_python_samples_run(page, tmp_path):
    (tmp_path / "model.py").write_text(samples(page, "python"))
    done = native.run([sys.executable, "model.py"], cwd=tmp_path)
    if page.name == "README.md":
        assert done.stderr.endswith(samples(page, "text"))
    else:
        assert done.returncode == 0, done.stderr


@having("cpp")
def test_cpp_samples_compile(page):
    assert native.compiles(samples(page, "cpp"), "-Wall", "-Wextra", "-Werror") == ""


def test_quotations_and_links():
    for page in PAGES:
        for quoted, _, text in BLOCK.findall(page.read_text()):
            assert not quoted or text in (native.ROOT / quoted).read_text(), f"{page}: {quoted}"
        for link in re.findall(r"\]\(([^)#:]+)[)#]", BLOCK.sub("", page.read_text())):
            assert (page.parent / link).exists(), f"{page}: {link}"
