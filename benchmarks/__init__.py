"""Times `gitops` beside its peers. Run it with `make bench`."""
