"""Carrying out a plan, or trying it on the server."""
