"""Reads each kustomization and file of a build once, and bounds the whole."""
