"""Files inside a ConfigMap, cut up so that a chart can change one key and leave the rest as written."""
