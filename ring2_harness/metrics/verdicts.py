"""Repeated reviews of one item, and the ways to vote on them."""

from collections.abc import Sequence
from typing import Literal

from ring2_harness.model import Choice, Convention, Curve

# True accepts, False rejects, None is a review that is missing or could not be read.
Review = bool | None
Vote = Literal["pessimistic", "majority", "any"]
VOTES: tuple[Vote, ...] = ("pessimistic", "majority", "any")

CONVENTIONS = {"vote": VOTES, "invalid_reviews": ("reject", "drop", "accept"), "samples": ("mean", "best")}
CHOICES = (
    Choice("invalid_reviews", "drop", "invalid replies are dropped"),
    Choice("invalid_reviews", "accept", "invalid replies count as accepting"),
    Choice("vote", "majority", "a majority decides, not every review"),
    Choice("vote", "any", "one accepting review is enough"),
    Choice("samples", "best", "the best of a problem's samples counts, not their mean"),
)


def accepts(reviews: Sequence[Review], vote: str = "pessimistic", invalid: str = "reject") -> bool:
    """Whether the reviews accept the item. No reviews never accept, and a tie rejects."""
    yes, total = reviews.count(True), len(reviews)
    if invalid == "drop":
        total -= reviews.count(None)
    elif invalid == "accept":
        yes += reviews.count(None)
    return yes > 0 and (vote == "any" or (2 * yes > total if vote == "majority" else yes == total))


def accepts_under(reviews: Sequence[Review], convention: Convention) -> bool:
    vote, invalid = convention.get("vote", "pessimistic"), convention.get("invalid_reviews", "reject")
    return accepts(reviews, str(vote), str(invalid))


def by_review_count(items: Sequence[Sequence[Review]]) -> Curve:
    """The share of items that each vote accepts on their first 1, 2, ... reviews."""
    counts = range(1, max(map(len, items), default=0) + 1)
    series = {
        vote: [(n, sum(accepts(reviews[:n], vote) for reviews in items) / len(items)) for n in counts]
        for vote in VOTES
    }
    return Curve("Accepted share against number of reviews", "reviews", dict(series.items()))
