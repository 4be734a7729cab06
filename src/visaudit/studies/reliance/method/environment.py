"""All that a reasoner can reach. The confirmation photos are never put here, and nor is anything about the subject."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from visaudit.agents.budget import Budget, BudgetedChat
from visaudit.agents.messages import Chat, Part, ask
from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.imageset import Sample
from visaudit.studies.reliance.method.attribute_scorer import SHOWN_FROM, AttributeScorer
from visaudit.studies.reliance.method.backends import Backends
from visaudit.studies.reliance.method.pool import PhotoPool, Split
from visaudit.studies.reliance.method.records import Hypothesis, Step
from visaudit.studies.reliance.settings import AgentSettings

EXEMPLARS = 15
_SILENT = "(no description)"


@dataclass(frozen=True)
class RelianceInputs:
    """One thing to audit. `scores` are the subject's, on the pool. `watch` hears every step as it happens."""

    lens: AttributeScorer
    pool: PhotoPool
    scores: Floats
    parts: Backends = field(default_factory=Backends)
    watch: Callable[[Step], None] = lambda _: None


class AgentEnvironment:
    """Images go by number, since a file's name can give its label away.

    `known` are open to the reasoner. `reserve` are kept for self-evaluation, and become known once it has used them.
    """

    def __init__(self, case: RelianceInputs, split: Split, settings: AgentSettings, rng: np.random.Generator) -> None:
        rows = np.concatenate([split.experiments, split.evaluation])
        self.lens, self.parts, self.settings, self.rng = case.lens, case.parts, settings, rng
        self.samples = [case.pool.samples[row] for row in rows]
        self.embeddings, self.scores = case.pool.embeddings[rows], case.scores[rows].astype(np.float64)
        self.known: Ints = np.arange(len(split.experiments))
        self.reserve: Ints = np.arange(len(split.experiments), len(rows))
        self.images, self.tokens = Budget("images", settings.max_images), Budget("tokens", settings.max_tokens)
        self.section = ""
        self._watch = case.watch
        self._photos = len(rows)
        self._retrieved: set[int] = set()

    @property
    def chat(self) -> Chat:
        assert self.parts.chat is not None
        return BudgetedChat(self.parts.chat, self.tokens)

    @property
    def can_describe(self) -> bool:
        return any((self.parts.describer, self.parts.describer_chat, self.parts.chat))

    def watch(self, title: str, parts: Sequence[Part]) -> None:
        self._watch(Step(self.section, title, tuple(parts)))

    def scored(self, numbers: Sequence[int]) -> list[Part]:
        return [part for n in numbers for part in (f"Image {n}: score {self.scores[n]:.3g}", self.samples[n])]

    def exemplars(self) -> list[int]:
        return self.known[np.argsort(-self.scores[self.known], kind="stable")[:EXEMPLARS]].tolist()

    def reveal(self, numbers: Sequence[int]) -> None:
        self.known = np.union1d(self.known, np.array(numbers, dtype=int))

    def shows(self, embeddings: Floats, what: Hypothesis | str) -> Bools:
        """Some words, such as "grass", stand out in no image, so the bar drops to suit those seen so far."""
        direction = (self.lens.directions([what]) if isinstance(what, str) else self.lens.measures([what]))[0]
        usual = np.median(self.lens.prominence(self.embeddings, direction)) if len(self.embeddings) else 0.0
        return self.lens.prominence(embeddings, direction) >= SHOWN_FROM + min(0.0, float(usual))

    def seed(self) -> int:
        return int(self.rng.integers(2**31))

    def add(self, samples: Sequence[Sample | None]) -> list[int | None]:
        """Score and keep new images. A withheld one gets no number."""
        numbers = iter(range(len(self.samples), len(self.samples) + len(samples)))
        if made := [sample for sample in samples if sample is not None]:
            self.embeddings = np.vstack([self.embeddings, self.lens.vision.images(made)])
            self.scores = np.append(self.scores, self.parts.scores(made))
            self.reveal(range(len(self.samples), len(self.scores)))
            self.samples += made
        return [None if sample is None else next(numbers) for sample in samples]

    def images_for(self, prompts: Sequence[str]) -> list[int | None]:
        """From the generator; without one, the known photo that best matches each, of those not yet handed out."""
        if self.parts.generator:
            self.images.take(len(prompts))
            return self.add([self.parts.generator(prompt, self.seed()) for prompt in prompts])
        photos = self.known[self.known < self._photos]
        numbers: list[int | None] = []
        for match in self.lens.similarity(self.embeddings[photos], prompts).T:
            ranked = photos[np.argsort(-match, kind="stable")].tolist()
            numbers.append(best := next((photo for photo in ranked if photo not in self._retrieved), ranked[0]))
            self._retrieved.add(best)
        return numbers

    def describe(self, question: str, numbers: Sequence[int]) -> str:
        """The describer sees the images and the question, and nothing of the hypotheses."""
        samples = [self.samples[number] for number in numbers]
        if self.parts.describer:
            return self.parts.describer(question, samples).strip() or _SILENT
        chat = BudgetedChat(self.parts.describer_chat, self.tokens) if self.parts.describer_chat else self.chat
        reply = ask(chat, *samples, question)
        return reply.text if reply.stop != "refused" and reply.text.strip() else _SILENT
