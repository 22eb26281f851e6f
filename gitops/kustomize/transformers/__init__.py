"""One module a transformer. `running/plugins.py` says which function runs each kind."""
