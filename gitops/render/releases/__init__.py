"""HelmReleases as the objects that Flux's helm-controller would make of them. For previews only."""
