import subprocess
import sys


def test_the_list_of_commands_imports_none_of_their_work():
    command = [sys.executable, "-X", "importtime", "-m", "gitops", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in modules
    assert modules.isdisjoint(
        {"gitops.kustomize", "gitops.render", "kubernetes", "msgspec", "yaml", "yaml_rs"}
    )
