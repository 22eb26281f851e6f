"""Whether a unit is applied at all."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from gitops.render.units.unit import Unit
from gitops.sync.reporting.report import Outcome, UnitReport
from gitops.sync.rules import Rules
from gitops.sync.state.control import Control


class Gate(NamedTuple):
    rules: Rules
    control: Control
    sandbox: bool
    # The state of each unit that another instance has taken and not made ready.
    unready_elsewhere: Callable[[], Mapping[str, str]]
    recursive: bool = True
    # A unit that was asked for by name is previewed even if it is suspended.
    named: Unit | None = None

    def held_back(self, unit: Unit) -> UnitReport | None:
        """Why the unit must not be applied; None when it may be."""
        name = str(unit.id)
        if self.is_suspended(unit):
            return UnitReport(name, Outcome.SUSPENDED)
        if not self.rules.takes(unit):
            if state := self.unready_elsewhere().get(name):
                return UnitReport(name, Outcome.WAITING, f"another instance has it, as {state}")
            return UnitReport(name, Outcome.SKIPPED, "the filter leaves it to another instance")
        if self.sandbox and unit.spec.kube_config is not None:
            return UnitReport(name, Outcome.SKIPPED, "spec.kubeConfig names another cluster")
        return None

    def passes_through(self, unit: Unit) -> bool:
        """Whether the units below one that is held back still get their turn."""
        return not self.is_suspended(unit) and not self.rules.takes(unit)

    def is_suspended(self, unit: Unit) -> bool:
        if self.named and unit.id == self.named.id:
            return False
        return unit.spec.suspend or self.control.suspended or str(unit.id) in self.control.suspended_units
