"""What the commands that build a plain kustomization share."""

import os

import click

_ROOT_ONLY = "LoadRestrictionsRootOnly"

load_restrictor_option = click.option(
    "--load-restrictor",
    "restrict_loads",
    type=click.Choice([_ROOT_ONLY, "LoadRestrictionsNone"]),
    default=_ROOT_ONLY,
    callback=lambda _, __, choice: choice == _ROOT_ONLY,
    help="Whether a kustomization reads only the files in and below its folder (the default), or any.",
)


def folder_if_kustomization(path: str) -> str:
    """A kustomization's file stands for its folder."""
    from gitops.kustomize import KUSTOMIZATION_FILES

    is_one = os.path.basename(path) in KUSTOMIZATION_FILES and os.path.isfile(path)
    return os.path.dirname(path) or "." if is_one else path
