"""From a rendered unit to the steps that the cluster needs. Nothing here writes."""
