"""Sphinx's settings. With the `docs` extra installed, `sphinx-build -W docs build/site` builds the site."""

import re

import oddsmith

project, release = "oddsmith", oddsmith.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", "oddsmith", False

myst_heading_anchors = 4  # the anchors that GitHub makes, so that one link serves both
default_role = "literal"  # docstrings put code between single backticks
highlight_language = "none"  # a block without a language is output

autodoc_default_options = {"members": True}
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # the Parameters sections give the types in words
strip_signature_backslash = True  # or lambda_ would lose its underscore
napoleon_use_rtype, napoleon_use_ivar = False, True


def is_routing_method(app, what, name, member, skip, options):
    """scikit-learn generates these, with links into its own manual."""
    return True if re.fullmatch(r"set_\w+_request|get_metadata_routing", name) else None


def setup(app):
    app.connect("autodoc-skip-member", is_routing_method)
