"""Charts, where they come from, and the `helm` program that turns them into objects."""
