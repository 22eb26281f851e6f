"""Comparing two sets of objects, whoever supplies them, and showing the result without secrets."""
