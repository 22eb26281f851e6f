"""`gitops kustomize`: what `kustomize build` does."""

import gc
import os
from typing import Unpack

import click

from gitops.cli.options.helm import HelmProgramOptions, helm_program_options, inflater_of
from gitops.cli.options.kustomize import load_restrictor_option
from gitops.cli.options.types import ANY_PATH
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest


@click.command("kustomize", short_help="Print the same bytes as `kustomize build`.")
@click.argument("target", metavar="[DIR|URL]", type=ANY_PATH, default=".")
@load_restrictor_option
@click.option(
    "-o", "--output", type=click.Path(), help="Write to this file, or one file an object into this folder."
)
@click.option("--enable-helm", is_flag=True, help="Allow helmCharts, which runs the helm program.")
@helm_program_options
def command(
    target: str,
    restrict_loads: bool,
    output: str | None,
    enable_helm: bool,
    **helm: Unpack[HelmProgramOptions],
) -> None:
    """Build a kustomization, with the same output as `kustomize build`."""
    from gitops.kustomize import Options, build
    from gitops.kustomize.loading.remote_url import parse_remote_folder
    from gitops.kustomize.output_files import file_names
    from gitops.source.folder import FolderTree
    from gitops.source.remote import RemoteBases

    gc.disable()  # a build makes much that lives on and little garbage, so collecting only costs time
    tree = FolderTree("/")
    is_url = not os.path.exists(target) and parse_remote_folder(target)
    options = Options(
        restrict_loads=restrict_loads, remote=RemoteBases(), charts=inflater_of(helm) if enable_helm else None
    )
    manifests = build(tree, target if is_url else tree.path_of(target), options)
    if not output:
        click.echo(_as_yaml(manifests), nl=False)
    elif os.path.isdir(output):
        for name, manifest in file_names(manifests).items():
            _write(os.path.join(output, name), [manifest])
    else:
        _write(output, manifests)


def _as_yaml(manifests: list[Manifest]) -> bytes:
    from gitops.manifest.yaml import write_documents

    return write_documents(manifest.body for manifest in manifests).encode()


def _write(path: str, manifests: list[Manifest]) -> None:
    content = _as_yaml(manifests)
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise GitopsError(f"cannot write {path}: {error.strerror}") from error
