"""The status page of the real `gitops run`, in a real browser. Set SCREENSHOT to a file to keep a picture."""

import os
import random

import pytest

from gitops.service.web.page.graph import lay_out
from gitops.sync.reporting.status import UnitStatus
from tests.support.browser import browser
from tests.support.cluster import deployment, namespace_object
from tests.support.flux import config_map, secret, unit
from tests.support.running import settings
from tests.support.waiting import eventually

CANARY = "canary-4c1d"
MARKUP = "<img src=x onerror=alert(1)>"


def repository(namespace):
    units = [
        unit("controllers"),
        unit("storage", needs=["controllers"]),
        unit("database", needs=["storage"], wait=True, timeout="1s"),
        unit("shop", needs=["database"]),
        unit("blog", needs=["controllers"], postBuild={"substituteFrom": [{"kind": "Secret", "name": "v"}]}),
        unit("reports", suspend=True),
    ]
    return {
        "clusters/prod/units.yaml": "".join(units).replace("flux-system\nspec", f"{namespace}\nspec"),
        "clusters/prod/variables.yaml": secret("v", namespace, password=CANARY),
        "controllers/map.yaml": config_map("controllers", namespace),
        "storage/all.yaml": config_map("storage", namespace) + namespace_object(f"{namespace}-old"),
        "database/app.yaml": deployment("database", namespace),
        "shop/map.yaml": config_map("shop", namespace),
        "blog/map.yaml": config_map("blog", namespace, password="${password}"),
    }


def test_the_page_shows_the_instance(from_file, git_repo, namespace, tmp_path):
    git_repo.commit(repository(namespace) | {"reports/map.yaml": config_map("reports", namespace)})
    running = from_file(settings(git_repo.url, interval="2s"))
    running.logs("unit failed", "not healthy")
    commit = git_repo.commit({"storage/all.yaml": config_map("storage", namespace, size="2")})
    running.logs("held", "Namespace")

    with browser(tmp_path) as firefox:

        def text_with(part):
            firefox.get(running.url("status page"))
            text = firefox.execute_script("return document.body.innerText")
            return part in text and text

        firefox.set_window_size(1280, 1250)
        text = eventually(lambda: text_with(f"Namespace/{namespace}-old held"))
        assert commit[:8] in text
        assert "is not healthy after 1s" in text
        boxes = firefox.find_elements("css selector", "svg a")
        colours = {
            box.get_dom_attribute("href").rpartition("/")[2]: box.find_element(
                "css selector", "rect"
            ).value_of_css_property("stroke")
            for box in boxes
        }
        assert colours["controllers"] == colours["blog"]
        assert len({colours[name] for name in ("blog", "database", "shop", "reports")}) == 4
        assert len(firefox.find_elements("css selector", "path.need")) == 4
        assert firefox.find_elements("css selector", "#runs tbody tr")
        loaded = firefox.execute_script(
            "return performance.getEntriesByType('resource').map(one => one.name)"
        )
        assert loaded == [running.url("status page") + "/style.css"]
        if file := os.environ.get("SCREENSHOT"):
            tidy = "document.body.innerHTML = document.body.innerHTML.replaceAll(arguments[0], arguments[1])"
            firefox.execute_script(tidy, namespace, "apps")
            firefox.execute_script(tidy, git_repo.url, "ssh://git@git.example/fleet")
            firefox.save_full_page_screenshot(file)

        refused = config_map("blog", namespace, **{MARKUP: "1", "${password}!": "2"})
        git_repo.commit({"blog/map.yaml": refused, "clusters/prod/more.yaml": unit("odd", MARKUP)})
        eventually(lambda: text_with(MARKUP))
        assert not firefox.find_elements("css selector", "img, script, form")
        assert CANARY not in firefox.page_source


@pytest.mark.parametrize("seed", range(20))
def test_no_boxes_overlap_and_lines_lead_to_the_right(seed):
    rng = random.Random(seed)
    units = []
    for index in range(rng.randrange(80)):
        needs = tuple(one.name for one in rng.sample(units, min(index, rng.randrange(3))))
        units.append(
            UnitStatus(
                f"ns/{index}", "applied", rng.random() < 0.8, parent="ns/0" * bool(index), depends_on=needs
            )
        )
    boxes = {box.unit.name: box for box in lay_out(units).boxes}
    assert len({(box.x, box.y) for box in boxes.values()}) == len(boxes)
    assert all(one.name in boxes for one in units if not one.ready)
    assert all(boxes[need].x < box.x for box in boxes.values() for need in box.unit.depends_on)
