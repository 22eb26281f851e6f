"""Git repositories, local or remote, as `Tree`s. `repository` is the way in to a remote one."""
