import pytest

from gitops.manifest.deadline import Deadline
from gitops.source.git.process import GitFailedError, run_git


@pytest.mark.parametrize("arguments", [["--too-new", "version"], ["ls-remote", "--too-new"]])
def test_an_option_that_git_lacks_is_named(arguments):
    with pytest.raises(GitFailedError, match=r"unknown option.*too-new"):
        run_git(arguments, deadline=Deadline(60))
