"""An append-only lab notebook and findings publisher."""
