"""One module for each kind of page. Each gathers a view and names the template that shows it."""

SECTIONS = {
    "": "Findings",
    "notebook/": "Notebook",
    "corrections/": "Corrections",
    "data/": "Data",
    "releases/": "Releases",
    "verify/": "Verify",
}
"""The titles of the pages that every site has, by address."""
