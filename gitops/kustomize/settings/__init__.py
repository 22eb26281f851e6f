"""What a kustomization may say, and where it says it."""
