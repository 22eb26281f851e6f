"""Who owns an object's fields, and which of them cannot change."""
