"""Which fields of which kinds each transformer touches."""
