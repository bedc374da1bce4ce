"""Watches the prompts of a run as they stream past, for each item's own label."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ring2_harness.model import Shown
from ring2_harness.overlap.long_labels import LongLabels
from ring2_harness.overlap.own_example import OwnExamples
from ring2_harness.overlap.prompts import Leak, Prompt, is_long
from ring2_harness.overlap.short_labels import ShortLabels

_SAMPLE = 32
_SAMPLE_OF_ONE_LABEL = 12
_SAMPLE_WITH_NEIGHBOURS = 96
_CONTEXT = 40  # a label may begin in the text that all prompts share


class _Task:
    def __init__(self) -> None:
        self._short, self._long, self._examples = ShortLabels(), LongLabels(), OwnExamples()
        self._sample: list[Prompt] = []
        self._sampled = Counter[tuple[str, ...]]()
        self._previous: Prompt | None = None
        self._wants_next = False
        self._opening: str | None = None  # what every prompt so far begins with

    def see(self, prompt: Prompt) -> None:
        self._examples.search(prompt)
        if long := [label for label in prompt.labels if is_long(label)]:
            self._long.search(prompt, long)
        short = [label for label in prompt.labels if label not in long]
        suspect = bool(short) and self._short.search(prompt, short, self._fixed(prompt.text))

        # A task may have several templates. The items beside a suspect are likely to share its own.
        if suspect and self._previous and self._previous not in self._sample[-2:]:
            self._keep(self._previous, _SAMPLE_WITH_NEIGHBOURS)
        if self._wants_next:
            self._keep(prompt, _SAMPLE_WITH_NEIGHBOURS)
        elif len(self._sample) < _SAMPLE and self._sampled[prompt.labels] < _SAMPLE_OF_ONE_LABEL:
            self._keep(prompt, _SAMPLE)
        self._previous, self._wants_next = prompt, suspect

    def _keep(self, prompt: Prompt, most: int) -> None:
        # Room is always left for a second label, without which nothing can be compared.
        if len(self._sample) < most - _SAMPLE_OF_ONE_LABEL * (self._sampled[prompt.labels] >= _SAMPLE):
            self._sample.append(prompt)
            self._sampled[prompt.labels] += 1

    def _fixed(self, text: str) -> int:
        """How much of `text` need not be searched, because items with other labels begin the same."""
        opening = text if self._opening is None else self._opening
        while not text.startswith(opening):
            opening = opening[: len(opening) * 7 // 8]
        self._opening = opening
        return max(len(opening) - _CONTEXT, 0) if len(self._sampled) > 1 else 0

    def leaks(self) -> Iterator[Leak]:
        yield from self._examples.leaks()
        yield from self._long.leaks(self._sample)
        yield from self._short.leaks(self._sample)


class LabelSearch:
    """Memory follows the number of items: of the prompts, only a small sample is kept."""

    def __init__(self) -> None:
        self._tasks: dict[tuple[str, str], _Task] = defaultdict(_Task)
        self._seen: set[int] = set()

    @property
    def prompts(self) -> int:
        return len(self._seen)

    def see(self, shown: Shown) -> None:
        if not (shown.prompt and any(shown.labels)):
            return
        # Epochs, samples and filters show one prompt many times, which must not count as many items.
        key = hash((shown.task, shown.kind, shown.item, shown.prompt, *shown.labels))
        if key not in self._seen and (prompt := Prompt(shown)).labels:
            self._seen.add(key)
            self._tasks[shown.task, shown.kind].see(prompt)

    def leaks(self) -> list[Leak]:
        """The surest leak of each item."""
        found: dict[tuple[str, str], Leak] = {}
        for leak in (leak for task in self._tasks.values() for leak in task.leaks()):
            key = (leak.where.item, leak.where.kind)
            if key not in found or leak.sure > found[key].sure:
                found[key] = leak
        return list(found.values())
