"""The objects of a build, with their former names, and how they are found."""
