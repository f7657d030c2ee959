from dataclasses import fields
from datetime import UTC, datetime

from phasegate import Decision, encode
from phasegate.contract import EndRun


def test_appending_keeps_all_that_either_decision_holds() -> None:
    whole = Decision(end_run=EndRun("v2", "it was edited"), served_elsewhere=True)
    whole.set_status({}).wait("it is paused").wake_by(datetime(2030, 1, 1, tzinfo=UTC))
    assert [field.name for field in fields(whole) if not getattr(whole, field.name)] == []
    assert Decision().append(whole) == whole
    assert Decision().append(whole).append(Decision()) == whole


def test_a_decision_asks_for_a_person_and_ends_a_run_in_the_words_of_the_contract() -> None:
    decision = Decision().wait("sign it", subject="bob", needs="approval").set_end_run("v2", "edited", interrupt=True)
    assert encode(decision) == {
        "endRun": {"goal": "v2", "reason": "edited", "interrupt": True},
        "waits": [{"reason": "sign it", "needs": "approval", "subject": "bob"}],
    }
