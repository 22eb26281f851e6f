"""One module a transformer. `plugins.py` says which function runs each kind."""
