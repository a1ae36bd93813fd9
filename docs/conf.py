"""Sphinx's settings. `make docs` builds the site."""

import re

from sphinx.application import Sphinx

import errbridge

project = "errbridge"
release = errbridge.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = "errbridge"
html_show_copyright = False
autodoc_member_order = "bysource"
autodoc_mock_imports = ["torch"]
autodoc_preserve_defaults = True
default_role = "code"


def list_codes_under_their_group(app: Sphinx, page: str, source: list[str]) -> None:
    if page.startswith("errors/group-"):
        codes = sorted(re.findall(r"^- \[`\w+\.(\w+)`\]\((.+?)\.md\)", source[0], re.MULTILINE))
        entries = "".join(f"{name} <{file}>\n" for name, file in codes)
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", list_codes_under_their_group)
