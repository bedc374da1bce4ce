"""Roles and expressions applied to records, and the figures that follow from them.

A format with custom figures needs only `Recipes`:

    recipes = Recipes(policy)
    if tally := recipes.tally("task/micro_f1", "micro_f1"):
        for line, record in records:
            tally.add(record, file, line)
        figure = tally.figure(policy.convention)
        run.findings += tally.findings
    run.findings += recipes.unused()
"""

from ring2_harness.mapping.recipes import Recipes, Tally, advice

__all__ = ["Recipes", "Tally", "advice"]
