"""What a unit is, which ones a repository declares, and their order."""
