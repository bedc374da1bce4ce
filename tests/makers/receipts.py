"""Made-up receipts: a real one with its items replaced, for sizes and shapes that no fixture has."""

import random
from collections import Counter


def with_items(receipt, values, *, name="accuracy", ids=None, clusters=None, weights=None):
    """`receipt`, as if `values` were its items' scores on its one figure."""
    outcomes = ["unscored" if value is None else "right" if value else "wrong" for value in values]
    pairs = [(v, w) for v, w in zip(values, weights or [1] * len(values), strict=True) if v is not None]
    return receipt | {
        "headline": [name],
        "metrics": {name: sum(v * w for v, w in pairs) / sum(w for _, w in pairs)},
        "outcomes": dict(Counter(outcomes)),
        "items": {
            "id": ids or [f"item-{row}" for row in range(len(values))],
            "outcome": outcomes,
            "group": None,
            "cluster": clusters,
            "counts": {},
            "values": {name: values},
            "weights": {name: weights} if weights else {},
        },
    }


def coin_flips(count, chance, seed=0):
    rng = random.Random(seed)
    return [float(rng.random() < chance) for _ in range(count)]
