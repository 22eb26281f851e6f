"""Where a rendered field got its value."""
