"""A throw-away Kubernetes API server, and the programs that it is made of."""
