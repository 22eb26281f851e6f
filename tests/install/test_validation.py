"""`gitops config validate`, on a document and on manifests that hold one."""

import pytest

from gitops.config.loader import ConfigText
from gitops.install.validation import validate
from gitops.manifest.errors import GitopsError

HEAD = "kind: Namespace\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n"
BLOCK = HEAD + "  config.yaml: |\n\n    # a note\n    source: {url: 'git@git.example:a'}\n    logLevl: info\n"


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (b"\nlogLevl: info\n", "f:2: unknown field logLevl\n  did you mean 'logLevel'?"),
        (b"source:\n  url: ftp://git.example/a\n", "f:2: source.url: not a usable"),
        (BLOCK.encode(), "f:10: unknown field logLevl"),
        (BLOCK.replace("\n", "\r\n").encode("utf-8-sig"), "f:10: unknown field logLevl"),
        (BLOCK.encode("utf-16"), "f:10: unknown field logLevl"),
        (BLOCK.replace(": |", ":\n    |-").encode(), "f:11: unknown field logLevl"),
        (f'{HEAD}  config.yaml: "\\nlogLevl: a"'.encode(), "f:6: unknown field logLevl\n  on line 2 of"),
        (f"{HEAD}  config.yaml: |\n    logLevel: info".encode(), "f:6: source.url is required"),
        (f"{HEAD}  config.yaml:\n    logLevel: info".encode(), "f:6: config.yaml must be text"),
        (
            BLOCK.replace("git@git.example:a", "https://t@git.example/a").replace("Levl", "Level").encode(),
            "f:9: source.url: the URL holds",
        ),
        (b"\npush:\n  secretRef: {name: Git_Auth}\n", "f:3: push.secretRef"),
        (b"\npullSecrets: [a/b]\n", "f:2: pullSecrets must name a Secret"),
        (f"{HEAD}  config.yml: a".encode(), "f:5: the ConfigMap has no key config.yaml"),
    ],
)
def test_names_the_line_of_the_file(data, start):
    with pytest.raises(GitopsError) as raised:
        validate(ConfigText(data, "f"))
    assert str(raised.value).startswith(start)


def test_takes_an_export_from_stdin(gitops):
    export = gitops("install", "--url", "git@git.example:fleet", "--export").stdout
    assert gitops("config", "validate", "-", input=export).returncode == 0
    assert gitops("config", "validate", "-", input=export.replace("url:", "uri:")).returncode == 2
    assert gitops("config", "validate", "-", input="").returncode == 2
