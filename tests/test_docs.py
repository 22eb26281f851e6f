"""The manual keeps up with the code."""

import re
import shlex
from pathlib import Path

import click
import pytest

from gitops.cli.main import gitops
from gitops.manifest import limits

CHECKOUT = Path(__file__).parent.parent
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
UNITS = {"": 1, "days": 1, "MiB": 1 << 20, "GiB": 1 << 30}


def test_every_limit_is_stated_with_its_value():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|", (CHECKOUT / "docs/limits.md").read_text("utf-8"))
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for link in re.findall(r"\]\(([^):]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@every_page
def test_links_resolve(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    readme = CHECKOUT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} == {readme}


def test_the_page_of_limits_leads_to_every_section_of_limits():
    index = CHECKOUT / "docs/limits.md"
    sections = {
        (page, anchor)
        for page in PAGES
        if page.parent == index.parent and page != index
        for anchor in anchors(page)
        if "limits" in anchor
    }
    assert not sections - set(links(index))


def invocations(script):
    """The arguments of each `gitops` in a shell script."""
    for line in re.findall(r"(?:^ *|[|$] |\$\()gitops (.*)", script.replace("\\\n", ""), re.MULTILINE):
        yield shlex.split(re.split(r" [|&<>]|\)", line)[0], comments=True)


def parse(arguments, *, whole=True):
    """Raises for an unknown command, option or choice, and if `whole` for missing or extra arguments."""
    command = gitops
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    context = click.Context(command)
    if not whole:
        known = {name for it in command.get_params(context) for name in it.opts + it.secondary_opts}
        assert {word.partition("=")[0] for word in arguments if re.match("--?[a-z]", word)} <= known
        return
    values, extra, _ = command.make_parser(context).parse_args(arguments)
    assert not extra
    for parameter in command.params:
        value = values.get(parameter.name)
        assert not parameter.required or isinstance(value, str | tuple), parameter.name
        if isinstance(parameter.type, click.Choice) and isinstance(value, str):
            assert value in parameter.type.choices


@every_page
def test_commands_in_a_page_parse(page):
    for _, script in FENCED.findall(page.read_text("utf-8")):
        for arguments in invocations(script):
            parse(arguments)
    for mention in re.findall(r"`gitops ([^`|\\]+)", prose(page)):
        parse(shlex.split(mention), whole=False)


def commands(command=gitops):
    yield command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name))


def test_examples_in_the_help_parse():
    examples = [arguments for command in commands() for arguments in invocations(command.epilog or "")]
    assert len(examples) > 20
    for arguments in examples:
        parse(arguments)


@pytest.mark.parametrize(
    "line", ["biuld all", "build all --bse main", "build all a b", "build all -o xml", "explain"]
)
def test_a_wrong_command_is_caught(line):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(line.split())


def test_every_option_has_help():
    options = [it for command in commands() for it in command.params if isinstance(it, click.Option)]
    assert not [option.name for option in options if not option.help]


@every_page
def test_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(?:python )?((?:gitops|scripts|tests)/[\w/]+\.py)`", prose(page))
    assert not [path for path in named if not (CHECKOUT / path).exists()]
