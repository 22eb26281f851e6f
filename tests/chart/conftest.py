from typing import NamedTuple

import pytest
import yaml

from tests.support.charts import by_id, helm, render, stand_ins


class Exported(NamedTuple):
    folder: object
    report: str
    source: dict

    @property
    def values(self):
        return yaml.safe_load((self.folder / "values.yaml").read_text("utf-8"))

    def render(self, *args):
        return render(self.folder, *stand_ins(self.report), *args)

    def one(self, kind, *args):
        (body,) = (body for key, body in self.render(*args).items() if key.kind == kind)
        return body

    def refusal(self, *args):
        result = helm("template", self.folder, *args, check=False)
        assert result.returncode
        return result.stderr


@pytest.fixture(scope="session")
def export(gitops, tmp_path_factory):
    """export(text or objects, *options) runs the command on stdin."""

    def run(source, *options):
        text = source if isinstance(source, str) else yaml.safe_dump_all(source, default_style='"')
        folder = tmp_path_factory.mktemp("export") / "shop"
        result = gitops("chart", "-", folder, *options, input=text)
        assert result.returncode == 0, result.stderr
        objects = by_id(text)
        return Exported(folder, result.stderr, objects)

    return run
