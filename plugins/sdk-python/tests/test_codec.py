import enum
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, NewType

import pytest

from phasegate import Error, Key, Object, Plan, Progress, Step, Unread, agent, contract, decode, encode
from phasegate.codec import prepare

Image = NewType("Image", str)


class Mode(enum.Enum):
    FAST = "Fast"
    SLOW = "Slow"


@dataclass
class Part:
    image: Image
    parts: "list[Part]" = field(default_factory=list)


@dataclass
class Spec:
    pod_ip: Annotated[str, Key("podIP")] = ""
    max_count: int = 3
    mode: Mode | None = None
    level: Literal["low", "high"] = "low"
    start_time: datetime | None = None
    soak: timedelta = timedelta()
    by_name: dict[str, Part] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.max_count > 10:
            raise ValueError("maxCount is at most 10")


def test_a_dataclass_survives_json_under_camel_case_keys() -> None:
    written = {
        "podIP": "10.0.0.1",
        "maxCount": 1,
        "mode": "Slow",
        "level": "high",
        "startTime": "2030-01-02T03:04:05Z",
        "soak": "1h30m500ms",
        "byName": {"a_b": {"image": "x", "parts": [{"image": "y", "parts": []}]}},
    }
    spec = decode(Spec, written)
    assert (spec.mode, spec.start_time) == (Mode.SLOW, datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))
    assert spec.soak == timedelta(minutes=90, milliseconds=500)
    assert encode(spec) == written


def test_what_is_absent_or_null_has_its_default_and_what_is_unknown_is_ignored() -> None:
    assert decode(Spec, {"maxCount": None, "later": 1}) == Spec()
    assert decode(Object[Spec, Unread], {"status": "anything"}).spec == Spec()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"maxCount": "secret"}, "spec.maxCount: expected a whole number, not a string"),
        ({"maxCount": True}, "spec.maxCount: expected a whole number, not a boolean"),
        ({"maxCount": 11}, "spec: maxCount is at most 10"),
        ({"mode": "fast"}, 'spec.mode: expected one of "Fast", "Slow"'),
        ({"soak": "1 fortnight"}, "spec.soak: '1 fortnight' is not a duration; write it like 30s, 10m or 1h30m"),
        ({"byName": {"a": {"image": "x", "parts": [{}]}}}, "spec.byName.a.parts[0]: missing field `image`"),
        ([], "spec: expected an object, not a list"),
    ],
)
def test_a_value_that_does_not_fit_is_named_by_its_path(spec: object, message: str) -> None:
    with pytest.raises(Error) as raised:
        decode(Object[Spec, Unread], {"spec": spec}, "the job")
    assert str(raised.value) == f"cannot read the job: {message}"


@pytest.mark.parametrize("spec", [{"soak": "9" * 400}, {"soak": -1}, {"startTime": "2030-01-01T00:00:00"}])
def test_a_time_out_of_range_or_without_a_zone_is_an_error(spec: object) -> None:
    with pytest.raises(Error):
        decode(Spec, spec)


def test_a_strict_read_names_an_unknown_key_at_any_depth() -> None:
    with pytest.raises(Error, match=r"byName\.a: unknown field `imag`, expected `image`, `parts`"):
        decode(Spec, {"byName": {"a": {"imag": "x"}}}, strict=True)


def test_none_stays_in_a_dict_because_a_merge_patch_deletes_with_it() -> None:
    assert encode({"metadata": {"labels": None}}) == {"metadata": {"labels": None}}


def test_a_type_without_a_json_form_is_found_before_any_value_has_it() -> None:
    @dataclass
    class Inner:
        names: set[str]

    with pytest.raises(TypeError, match=r"set\[str\] has no JSON form"):
        prepare(dict[str, list[Inner | None]])


def test_every_type_of_the_contract_has_a_json_form() -> None:
    classes = [value for value in vars(contract).values() if getattr(value, "__module__", "") == contract.__name__]
    assert Plan in classes
    for value in classes:
        prepare(value)


@pytest.mark.parametrize(
    ("step", "written"),
    [
        # An agent of 0.1.0 refuses an input with `allowDowngrade`, even a false one.
        (
            Step("A", agent(contract.Upgrade("v2")), on_failure=contract.GotoEdge("B")),
            {"run": {"agent": {"action": "upgrade", "input": {"version": "v2"}}}, "onFailure": {"goto": "B"}},
        ),
        (
            Step("A", agent(contract.NeedsReboot()), may_skip=True),
            {"run": {"agent": {"action": "phasegate/needs-reboot", "input": {}}}, "maySkip": True},
        ),
        (
            Step("A", agent(contract.UpdateConfig({"a": "1"})), on_success="succeed"),
            {"run": {"agent": {"action": "update-config", "input": {"fields": {"a": "1"}}}}, "onSuccess": "succeed"},
        ),
        (
            Step("A", contract.HostRun(contract.DrainAction(timedelta(minutes=5))), cleanup=True),
            {"run": {"host": {"action": "drain", "timeout": "5m"}}, "cleanup": True},
        ),
        (Step("A", contract.ObjectRun({"kind": "Flash"})), {"run": {"object": {"object": {"kind": "Flash"}}}}),
    ],
)
def test_steps_are_written_as_the_host_reads_them(step: Step, written: dict[str, Any]) -> None:
    assert encode(step) == {"name": "A"} | written
    assert decode(Step, encode(step)) == step


def test_an_ending_that_a_later_host_adds_reads_as_other() -> None:
    assert decode(Progress, {"conclusion": {"ending": "New"}}).conclusion == contract.Conclusion("Other")
