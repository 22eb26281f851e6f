"""What every layer shares: YAML, objects and their identity, trees of files, and errors."""
