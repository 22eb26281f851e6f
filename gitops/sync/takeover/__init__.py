"""Sharing a cluster with Flux, and taking its units over."""
