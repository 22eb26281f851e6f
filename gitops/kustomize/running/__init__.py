"""Turns fields and built-in plugins into steps, runs them, and orders the result."""
