"""The text, type and quotes of values, which kustomize keeps to the end of a build."""
