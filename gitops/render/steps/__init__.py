"""Parts of the pipeline: the kustomization, the variables and the images of one unit."""
