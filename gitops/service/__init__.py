"""The long-running process that syncs on schedule."""
