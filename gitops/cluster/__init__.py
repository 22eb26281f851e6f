"""The Kubernetes API. No other package talks to it."""
