"""Sphinx's settings. `make docs` builds the site."""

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
