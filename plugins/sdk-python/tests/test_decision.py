from dataclasses import fields
from datetime import UTC, datetime

from phasegate import Decision
from phasegate.contract import EndRun


def test_appending_keeps_all_that_either_decision_holds() -> None:
    whole = Decision(end_run=EndRun("v2", "it was edited"), served_elsewhere=True)
    whole.set_status({}).wait("it is paused").wake_by(datetime(2030, 1, 1, tzinfo=UTC))
    assert [field.name for field in fields(whole) if not getattr(whole, field.name)] == []
    assert Decision().append(whole) == whole
    assert Decision().append(whole).append(Decision()) == whole
