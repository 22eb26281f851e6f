"""The validating webhook, which holds what reaches the API server to the required labels."""
