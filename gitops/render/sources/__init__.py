"""From a unit's `sourceRef` to the files that it sees."""
