"""Taking the units in order: which may start, and waiting for their health."""
