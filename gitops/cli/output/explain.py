"""The steps that made each object, as text and as JSON."""

import json
from typing import Any

import click

from gitops.manifest.objects import ABSENT, path_text
from gitops.render.explaining.explain import Step

Explained = list[tuple[str, list[Step]]]  # under each object's title


def print_text(explained: Explained, *, with_paths: bool) -> None:
    for title, steps in explained:
        click.echo(title)
        place_width = max((len(str(step.location)) for step in steps), default=0)
        step_width = max((len(step.description) for step in steps), default=0)
        for location, description, path, value in steps:
            shown = "(removed)" if value is ABSENT else json.dumps(value, ensure_ascii=False)
            where = f"{path_text(path)}: " if with_paths else ""
            click.echo(f"  {location!s:{place_width}}  {description:{step_width}}  {where}{shown}")


def print_json(explained: Explained) -> None:
    def entry(step: Step) -> dict[str, Any]:
        result = {"removed": True} if step.value is ABSENT else {"value": step.value}
        return {**step.location._asdict(), "step": step.description, "field": path_text(step.path), **result}

    report = [{"object": title, "steps": list(map(entry, steps))} for title, steps in explained]
    click.echo(json.dumps(report, indent=2, ensure_ascii=False))
