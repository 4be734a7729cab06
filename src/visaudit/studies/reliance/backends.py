"""Builds the reliance agent's parts. Each model is loaded when it is first needed, and so never in a replay."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from PIL import Image

from visaudit.agents.messages import Chat
from visaudit.agents.providers import DEFAULT_IMAGE_MODEL, HostedChat, HostedGenerator
from visaudit.agents.replay import RecordedChat
from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.models.replay import as_json, recorded_image, recorded_scores
from visaudit.store.cache import VectorCache
from visaudit.store.journal import Journal
from visaudit.studies.reliance.method.agent import Reasoner
from visaudit.studies.reliance.method.backends import Backends, Scorer
from visaudit.studies.reliance.method.language_reasoner import LanguageReasoner
from visaudit.studies.reliance.method.vocabulary_reasoner import VocabularyReasoner
from visaudit.studies.reliance.settings import DetectorSettings, PartSettings

if TYPE_CHECKING:
    from visaudit.models.detectors import Detector
    from visaudit.models.diffusion import Diffusion
    from visaudit.models.language_models import Captioner


class BackendLoader:
    def __init__(self, settings: PartSettings, journal: Journal) -> None:
        self.settings, self.journal = settings, journal
        self.reasoner: Reasoner = VocabularyReasoner() if settings.reasoner == "vocabulary" else LanguageReasoner()
        self._describes_locally = str(settings.describer).startswith("hf:")
        self._open_chats()
        if str(settings.generator).startswith("openai") and not journal.replaying:
            settings.key("openai")
        self._diffusion = cache(self._load_diffusion)

    def branch(self, name: str) -> None:
        """Go on in a log of this name, as if nothing had been asked yet, so that it resumes whatever ran before it."""
        self.journal.branch(name)
        self._open_chats()

    def parts(self, name: str, subject: Scorer | None) -> Backends:
        """`name` tells this subject's scores from any other's in the journal."""
        settings = self.settings
        return Backends(
            subject and recorded_scores(self.journal, name, subject),
            self._chat,
            self._generate if settings.generator and subject else None,
            self._edit if settings.editor and subject else None,
            self._locate if settings.locator else None,
            self._describe if self._describes_locally else None,
            self._describer_chat,
        )

    def hosted(self, spec: str) -> Chat:
        chat = HostedChat(spec, self.settings)
        if not self.journal.replaying:
            self.settings.key(chat.provider)  # Missed now, and not after the photos have been embedded.
        return RecordedChat(self.journal, chat.spec, chat)

    def _open_chats(self) -> None:
        reasoner, describer = self.settings.reasoner, self.settings.describer
        self._chat = None if reasoner == "vocabulary" else self.hosted(reasoner)
        self._describer_chat = self.hosted(describer) if describer and not self._describes_locally else None

    def _generate(self, prompt: str, seed: int) -> Sample | None:
        library, _, name = str(self.settings.generator).partition(":")

        def make() -> Image.Image | None:
            if library == "openai":
                return HostedGenerator(name or DEFAULT_IMAGE_MODEL, self.settings)(prompt, seed)
            return self._diffusion(name).generate(prompt, seed)

        return recorded_image(self.journal, "generated image", [library, name, *self._drawing, prompt, seed], make)

    def _edit(self, sample: Sample, instruction: str, seed: int) -> Sample | None:
        name = str(self.settings.editor).partition(":")[2]
        request = [name, *self._drawing, sample, instruction, seed]
        return recorded_image(
            self.journal, "edited image", request, lambda: self._diffusion(name).edit(sample.open(), instruction, seed)
        )

    def _locate(self, sample: Sample, name: str) -> list[Box]:
        def find() -> list[Box]:
            if not self._locator.knows(name):
                return []
            return [
                box for _, box in self._locator.detect(ImageSet((sample,)), [name], DetectorSettings().threshold)[0]
            ]

        boxes = self.journal.call("boxes", as_json([self.settings.locator, sample, name]), find, paid=False)
        return [Box(*box) for box in boxes]

    def _describe(self, question: str, samples: Sequence[Sample]) -> str:
        request = as_json([self.settings.describer, question, samples])
        return self.journal.call(
            "description", request, lambda: self._captioner(question, [sample.open() for sample in samples]), paid=True
        )

    @property
    def _drawing(self) -> tuple[int, int]:
        return self.settings.draw_size, self.settings.draw_steps

    def _load_diffusion(self, name: str) -> "Diffusion":
        from visaudit.models.diffusion import Diffusion

        return Diffusion(name, *self._drawing)

    @cached_property
    def _locator(self) -> "Detector":
        from visaudit.models.detectors import Detector

        return Detector(str(self.settings.locator), VectorCache())

    @cached_property
    def _captioner(self) -> "Captioner":
        from visaudit.models.language_models import Captioner

        return Captioner(str(self.settings.describer))
