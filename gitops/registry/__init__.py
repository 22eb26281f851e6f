"""A client of the OCI distribution API, which only reads."""
