"""The steps that add objects. `running/plugins.py` says which function runs each kind."""
