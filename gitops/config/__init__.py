"""The typed settings, and their one loader."""
