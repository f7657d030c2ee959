import pytest

from phasegate import Error, LabelSelector, matches, parse_selector

LABELS = {"example.com/tier": "web", "canary": ""}


@pytest.mark.parametrize(
    "text",
    ["", "canary", "canary=", "!old", "old!=x", "example.com/tier == web", "example.com/tier in (db, web),canary"],
)
def test_a_selector_whose_terms_all_hold_matches(text: str) -> None:
    assert matches(parse_selector(text), LABELS)


@pytest.mark.parametrize("text", ["old", "old=", "!canary", "canary,example.com/tier notin (web)"])
def test_one_term_that_does_not_hold_is_enough_to_fail(text: str) -> None:
    assert not matches(parse_selector(text), LABELS)


@pytest.mark.parametrize("text", ["a b", "a,", "=b", "a=b=c", "a in (b", "é", "a" * 64])
def test_text_that_is_no_selector_is_refused(text: str) -> None:
    with pytest.raises(Error, match="is not a label selector"):
        parse_selector(text)


def test_match_labels_must_all_be_there() -> None:
    assert matches(LabelSelector(match_labels={"canary": ""}), LABELS)
    assert not matches(LabelSelector(match_labels={"old": ""}), LABELS)
