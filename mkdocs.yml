# The site's settings. This file is yours to edit.
site_name: "labbook: two studies"
# site_url: https://example.org/notebook/   # where it is published: used by feeds, citations and the sitemap
# repo_url: https://example.org/you/notebook   # where readers can clone the ledger to check it
site_dir: site
docs_dir: .labbook/pages   # written by labbook; your own pages go in pages/

extra:
  labbook:
    pages: pages   # the folder of your own pages and files, published as they are
    tables: []   # tables whose rows, transcripts included, are published
    first: [honesty_fabricators, map_budget]
    notice: >-
      No model is measured here. The honesty study's agents are **scripts** and its dates are
      illustrative.

nav:
  - Findings: index.md
  - Notebook: notebook/index.md
  - Corrections: corrections/index.md
  - Data: data/index.md
  - Releases: releases/index.md
  - Verify: verify/index.md
  - Arcade: arcade/index.html

theme:
  name: material
  custom_dir: .labbook/theme
  variant: classic   # read by Zensical only
  font: false   # web fonts would be loaded from another host
  logo: assets/labbook.svg
  favicon: assets/labbook.svg
  features:
    - navigation.tabs
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light mode}

extra_css:
  - assets/labbook.css
extra_javascript:
  - assets/labbook.js

plugins:
  - search
  - labbook   # has a plain `mkdocs build` or `mkdocs serve` verify the ledger and write the pages first
