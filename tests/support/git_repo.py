"""A real Git remote on disk, with a work tree that pushes to it."""

import subprocess

from tests.support.files import write_tree


class GitRepo:
    """`url` is a bare repository, at `remote`. `path` is a work tree of it, on branch main."""

    def __init__(self, folder):
        self.remote = folder / "remote.git"
        self.path = folder / "work"
        self.url = self.remote.as_uri()
        self.path.mkdir()
        self.git("init", "--bare", "--initial-branch=main", self.remote)
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", self.url)

    def git(self, *args):
        """Run git in the work tree, and return what it printed."""
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        result = subprocess.run(["git", *identity, *args], cwd=self.path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def commit(self, files, message="Change files"):
        """Write `files` (None deletes one), push the current branch, and return the commit's hash."""
        write_tree(self.path, files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        self.git("push", "--force", "origin", "HEAD")
        return self.git("rev-parse", "HEAD")
