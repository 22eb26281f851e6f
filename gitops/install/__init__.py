"""The objects that run an instance in a cluster, and putting them there."""
