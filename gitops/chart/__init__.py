"""Exporting objects as a Helm chart. `docs/chart.md` describes it."""
