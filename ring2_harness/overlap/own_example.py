"""An item that is one of its own few-shot examples: its question comes twice, first with its label."""

from collections import defaultdict
from collections.abc import Iterator

from ring2_harness.overlap.long_labels import squash
from ring2_harness.overlap.places import Place, place
from ring2_harness.overlap.prompts import Leak, Prompt, is_long
from ring2_harness.overlap.short_labels import occurrences

_LEAST_QUESTION = 12
_REACH = 3000  # from a question to its answer
_MOST_TWINS = 3


class OwnExamples:
    """The search of one task's prompts."""

    def __init__(self) -> None:
        # By a hash of the question: each item that asks it twice, with a hash of its labels.
        self._askers: dict[int, list[tuple[int, Leak | None]]] = defaultdict(list)

    def search(self, prompt: Prompt) -> None:
        text = prompt.text
        for question in _questions(prompt):
            first = text.find(question)
            if first >= 0 and (last := text.rfind(question, first + len(question))) >= 0:
                example = text[first + len(question) : last][:_REACH]
                leak = Leak(prompt.where, "is among its few-shot examples, with its question")
                answered = any(_answers(example, label) for label in prompt.labels)
                self._askers[hash(question)].append((hash(prompt.labels), leak if answered else None))

    def leaks(self) -> Iterator[Leak]:
        for askers in self._askers.values():
            # Words that many items ask, or that have several answers, are the template's.
            if len(askers) <= _MOST_TWINS and len({labels for labels, _ in askers}) == 1:
                yield from (leak for _, leak in askers if leak)


def _questions(prompt: Prompt) -> set[str]:
    """Not every format knows the question, but a few-shot prompt ends with it."""
    text = prompt.text
    paragraph = text.rfind("\n\n")
    start = paragraph + 2 if paragraph >= 0 else text.rfind("\n", 0, max(text.rfind("\n"), 0)) + 1
    if len(text) - start < _LEAST_QUESTION and paragraph >= 0:  # only "Solution:"
        start = text.rfind("\n\n", 0, paragraph) + 1
    line = text[text.rfind("\n") + 1 :]
    found = {text[start:].lstrip() if start > 1 else "", prompt.question, line if "?" in line else ""}
    return {question for question in found if len(question) >= _LEAST_QUESTION}


def _answers(example: str, label: str) -> bool:
    if is_long(label):
        return 0 <= squash(example).find(squash(label)) < 20
    return any(
        how >= Place.SET_OFF or (how == Place.PROSE and at < 20)
        for at in occurrences(label, example)
        for how in [place(example, at, at + len(label))]
    )
