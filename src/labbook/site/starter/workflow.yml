# Verifies the ledger, builds the site and pushes it to the gh-pages branch. It needs no signing key.
name: Publish the notebook
on:
  push:
    branches: [$branch]
  workflow_dispatch:
permissions:
  contents: write
concurrency: publish-notebook
jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # Verification looks through the history for records that were dropped.
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install labbook
        env:
          # The package called labbook on PyPI is another project, so say where this one comes from.
          LABBOOK_SOURCE: $${{ vars.LABBOOK_SOURCE }}
        run: pip install "$${LABBOOK_SOURCE:?Set the repository variable LABBOOK_SOURCE to git+URL@COMMIT of labbook}"
      - name: Verify, build and push
        env:
          NOTEBOOK: $folder
        run: labbook -C "$$NOTEBOOK" publish
