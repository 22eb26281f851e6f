"""The manual keeps up with the code."""

import re
from pathlib import Path

from gitops.manifest import limits

CHECKOUT = Path(__file__).parent.parent
UNITS = {"": 1, "days": 1, "MiB": 1 << 20, "GiB": 1 << 30}


def test_every_limit_is_stated_with_its_value():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|", (CHECKOUT / "docs/limits.md").read_text("utf-8"))
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
