"""The kinds that a rule asks for by name."""

from collections.abc import Iterable, Iterator

from gitops.config.matchers import ResourceMatcher


def named_kinds(matchers: Iterable[ResourceMatcher], *, negated: bool = False) -> Iterator[str]:
    """A kind that is named only to be left out is not among them, nor is a glob."""
    for matcher in matchers:
        if several := matcher.any_matcher or matcher.and_matcher:
            yield from named_kinds(several.matchers, negated=negated)
        elif matcher.not_matcher:
            yield from named_kinds([matcher.not_matcher.matcher], negated=not negated)
        elif not negated:
            single = (
                matcher.api_group_kind_matcher
                or matcher.api_version_kind_matcher
                or matcher.kind_namespace_name_matcher
                or matcher.name_matcher
            )
            if single and single.kind.isalnum():
                yield single.kind
