"""Sphinx's settings for the site that tools/build_site.py makes."""

project = "warpfold"
root_doc = "README"
extensions = ["myst_parser", "breathe", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["*.md", "docs/*.md", "reference/*.md"]
html_theme = "furo"
html_title = project
html_copy_source = False
html_show_copyright = False
default_role = "code"

myst_heading_anchors = 4

breathe_projects: dict[str, str] = {}
breathe_default_project = project
breathe_default_members = ("members", "undoc-members")
cpp_maximum_signature_line_length = 90

autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_preserve_defaults = True
autodoc_typehints = "none"
