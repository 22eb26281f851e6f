"""`--labels`: required labels without a document of settings."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from gitops.config.policy import LabelRule


def _rules(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> "tuple[LabelRule, ...]":
    from gitops.config.policy import LabelRule

    names = [name for value in values for name in value.replace(",", " ").split()]
    if values and not names:
        raise click.BadParameter("it names no label")
    try:
        return tuple(map(LabelRule, names))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


labels_option = click.option(
    "--labels",
    multiple=True,
    metavar="A,B",
    callback=_rules,
    help="Labels that every Pod and pod template needs, with any value.",
)
