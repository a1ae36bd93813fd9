"""The indexes that `errbridge docs` writes for a catalog that is flat, and for one in folders."""

import re
import shutil

import pytest
from markdown_it import MarkdownIt


@pytest.fixture
def add(catalog):
    def write(file, name, class_name="ShapeError"):
        (catalog / file).parent.mkdir(parents=True, exist_ok=True)
        (catalog / file).write_text(f'[errors.{name}]\nclass = "{class_name}"\nmessage = "m"\n')

    return write


@pytest.fixture
def pages(cli, catalog, tmp_path):
    def write():
        status, printed = cli("docs", catalog, "--no-run", "--out", tmp_path / "pages")
        assert status == 0, printed
        found = {path.name: path.read_text() for path in (tmp_path / "pages").iterdir()}
        assert {link for text in found.values() for link in links(text)} <= {*found}
        return found

    return write


def links(text):
    return re.findall(r"\]\((.+?)\)", text)


def headings(text):
    return re.findall(r"^## (.*)", text, re.M)


def test_a_flat_catalog_is_listed_by_class(add, pages):
    add("io.toml", "thin")
    found = pages()
    assert {*found} == {"index.md", "thin.md", "tile_does_not_divide.md"}
    assert headings(found["index.md"]) == ["TilingError", "ShapeError"]


def test_folders_are_groups_and_change_no_codes_page(add, pages, catalog):
    add("a.toml", "thin")
    add("b.toml", "wide", "DTypeError")
    add("c.toml", "deep")
    flat = pages()
    for file, folder in {"a.toml": "cpu", "b.toml": "gpu", "c.toml": "gpu/hopper"}.items():
        (catalog / folder).mkdir()
        shutil.move(catalog / file, catalog / folder)
    found = pages()
    assert [name for name in flat if found[name] != flat[name]] == ["index.md"]
    assert headings(found["index.md"]) == ["General errors", "Errors in `cpu`", "Errors in `gpu`"]
    assert links(found["index.md"]) == [
        "by-class.md",
        *("group-general.md", "tile_does_not_divide.md"),
        *("group-cpu.md", "thin.md"),
        *("group-gpu.md", "wide.md", "deep.md"),
    ]
    assert headings(found["group-gpu.md"]) == ["DTypeError", "ShapeError"]
    assert links(found["group-gpu.md"]) == ["wide.md", "deep.md"]
    assert links(found["by-class.md"]) == links(flat["index.md"])

    for folder in ("cpu", "gpu"):
        shutil.rmtree(catalog / folder)
    assert {*pages()} == {"index.md", "tile_does_not_divide.md"}


def test_a_folder_that_holds_every_entry_is_no_group(add, pages, catalog):
    (catalog / "tiling.toml").unlink()
    assert {*pages()} == {"index.md"}
    add("src/cpu/a.toml", "thin")
    assert {*pages()} == {"index.md", "thin.md"}
    add("src/gpu/b.toml", "wide")
    assert headings(pages()["index.md"]) == ["Errors in `cpu`", "Errors in `gpu`"]


def test_any_folder_has_a_page_of_its_own_and_is_only_text(add, pages):
    folders = ["GPU", "gpu", "gpu 2", "general", "`<script>\n# x", "画像", "誤り", "x" * 255]
    for number, folder in enumerate(folders):
        add(f"{folder}/io.toml", f"code{number}")
    found = pages()
    groups = [name for name in found if name.startswith("group-")]
    assert len({name.lower() for name in groups}) == len(folders) + 1
    assert all(len(links(found[name])) == 1 for name in groups)
    for name in ("index.md", *groups):
        html = MarkdownIt().render(found[name])
        assert "<script" not in html and html.count("<h1>") == 1
