"""Where files come from: folders and Git commits, as `Tree`s."""
