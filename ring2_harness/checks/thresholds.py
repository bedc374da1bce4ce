"""The least and greatest values that a policy allows a metric."""

from collections.abc import Iterator
from fractions import Fraction

from ring2_harness.checks.claims import show
from ring2_harness.findings import Finding
from ring2_harness.model import Number, Run
from ring2_harness.policy import Policy


def check(run: Run, policy: Policy) -> Iterator[Finding]:
    for rule in policy.rows("thresholds"):
        name = rule["metric"]
        figure = run.figure(name, policy.convention)
        if figure is None or figure.value is None:
            yield Finding("RING2_POLICY_RULE_UNUSED", "A threshold names no figure of this run.", item=name)
            continue
        for key, side, sign in (("min", "below the least", 1), ("max", "above the greatest", -1)):
            if key in rule and not sign * figure.value >= sign * _like(figure.value, rule[key]):
                message = f"{show(figure.value)} is {side} allowed value, {show(rule[key])}."
                yield Finding("RING2_THRESHOLD_MISSED", message, item=name)


def _like(value: Number, bound: float) -> Number:
    # The float 0.9 is a little more than nine tenths, which an exact 9/10 must not be held to.
    return bound if isinstance(value, float) else Fraction(str(bound))
