"""From a repository to the objects that a cluster should hold, one Flux unit at a time."""
