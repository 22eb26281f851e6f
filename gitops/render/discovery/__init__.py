"""From what a user types to a checkout, its root paths and one unit."""
