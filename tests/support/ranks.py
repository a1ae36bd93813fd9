"""Assertions on how a snippet ended on each rank."""

#: What "within seconds" allows on a loaded machine. A hang takes half an hour.
PROMPT_SECONDS = 25


def agreed(outcomes, code, *, fatal, on=(0, 1, 2), **fields):
    """The one error that the ranks `on` raised, all promptly."""
    found = {rank: outcome["code"] for rank, outcome in outcomes.items()}
    assert found == dict.fromkeys(on, f"errbridge.{code}"), outcomes
    assert len({outcome["report"] for outcome in outcomes.values()}) == 1, outcomes
    for outcome in outcomes.values():
        assert outcome["fatal"] == fatal, outcome["report"]
        assert outcome["fields"].items() >= fields.items(), outcome["report"]
        assert outcome["seconds"] < PROMPT_SECONDS
    return outcomes[on[0]]


def results(outcomes):
    """The `result` of each rank, none of which raised."""
    assert [outcome.get("report") for outcome in outcomes.values()] == [None] * len(outcomes)
    return [outcome["result"] for outcome in outcomes.values()]
