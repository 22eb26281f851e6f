"""Where files come from: folders, Git commits and archives as `Tree`s, and downloads."""
