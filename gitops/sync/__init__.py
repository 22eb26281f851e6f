"""Bringing a cluster in step with a repository: plan, apply, and the state that records it."""
