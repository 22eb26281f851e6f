"""What a change to a repository would do: its renders, compared with a commit's or with a cluster."""
