"""Finds the images in objects and pins them to digests. `docs/images.md` describes it."""
