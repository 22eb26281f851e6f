"""The random choices and the YAML that the overlay generator is made of."""

import random

import yaml


class Plain(str):
    """A scalar to write without quotes, whatever it then means."""


class Quoted(str):
    """A string to write with quotes that it does not need."""


class Bracketed(dict):
    """A mapping to write between `{` and `}`."""


class Inline(list):
    """Documents to write as one string, as an inline patch is."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


_Dumper.add_representer(
    Plain,
    lambda dumper, text: yaml.ScalarNode(dumper.resolve(yaml.ScalarNode, text, (True, False)), str(text)),
)
_Dumper.add_representer(
    Quoted, lambda _, text: yaml.ScalarNode("tag:yaml.org,2002:str", str(text), style='"')
)
_Dumper.add_representer(
    Bracketed, lambda dumper, pairs: dumper.represent_mapping("tag:yaml.org,2002:map", dict(pairs), True)
)
_Dumper.add_representer(
    Inline, lambda _, docs: yaml.ScalarNode("tag:yaml.org,2002:str", dump(docs), style="|")
)


def dump(documents):
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


WORDS = ["red", "green", "blue", "a-b", "v1", "x.y"]
TEXTS = [
    *WORDS,
    "1",
    "true",
    "",
    "a: b",
    "two\nlines\n",
    "http://host:80/a/b",
    "żółć",
    "1.10",
    Quoted("500m"),
]
SPELLINGS = [Plain(text) for text in ("1.10", "0755", "1e3", "True", "yes", "2001-02-03", "0x1F", "~", "")]


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, choices, most=2, least=0):
        choices = list(choices)
        return self.sample(choices, min(len(choices), self.randint(least, most)))

    def maybe(self, probability=0.5, /, **fields):
        """Each of the fields, or not."""
        return {name: value for name, value in fields.items() if self.chance(probability)}

    def word(self):
        return self.choice(WORDS)

    def text(self):
        return self.choice(TEXTS)

    def scalar(self):
        return self.choice(self.choice([TEXTS, TEXTS, [0, 7, 1.5, 2_000_000, True, False, None], SPELLINGS]))

    def value(self, depth=2):
        if depth and self.chance(0.35):
            return {key: self.value(depth - 1) for key in self.some(["a", "b", "name", "c.d/e"], 3)}
        if depth and self.chance(0.25):
            return [self.value(depth - 1) for _ in range(self.randint(0, 3))]
        return self.scalar()

    def labels(self, least=0):
        return {key: self.word() for key in self.some(["app", "tier", "example.com/team"], 2, least)}

    def annotations(self, least=0):
        return {key: self.text() for key in self.some(["note", "owner", "example.com/url"], 2, least)}
