"""Local models of text: a sentence encoder, and a language model that answers short questions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from visaudit.arrays import Floats, unit_rows
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.inference import Pass
from visaudit.models.loading import loading, weights_key
from visaudit.store.cache import VectorCache, content_key

_MOST_INPUT_TOKENS, _MOST_NEW_TOKENS = 256, 12


class _TextModel:
    def __init__(self, name: str, cache: VectorCache, kind: Callable[[Any], str]) -> None:
        import transformers

        transformers.logging.disable_progress_bar()
        self._device, self._cache = choose_device(), cache
        with loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self._model, report = getattr(transformers, kind(config)).from_pretrained(
                name,
                dtype="auto" if self._device.type == "cuda" else torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise InputError(f"{name} lacks weights for {min(missing)}. Choose a model of the right kind")
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._key = content_key(weights_key(self._model), str(self._tokenizer.chat_template))
        self._model.eval().to(self._device)

    def _rows(
        self, purpose: str, texts: Sequence[str], compute: Callable[[Any], torch.Tensor], **options: Any
    ) -> Floats:
        def batch(own: list[str]) -> torch.Tensor:
            limits = {"padding": True, "truncation": True, "max_length": _MOST_INPUT_TOKENS}
            return compute(self._tokenizer(own, return_tensors="pt", **limits, **options).to(self._device))

        return Pass(texts, str, batch, content_key(purpose, self._key), self._cache, "Reading", unit="texts").run()


class SentenceEncoder(_TextModel):
    """The mean of the last layer, as sentence-transformers' models are trained to give."""

    def __init__(self, name: str, cache: VectorCache) -> None:
        super().__init__(name, cache, lambda _: "AutoModel")
        if self._model.config.is_encoder_decoder or hasattr(self._model, "get_image_features"):
            raise InputError(f"{name} is not a sentence encoder. Choose one such as all-MiniLM-L6-v2")

    def similarities(self, text: str, others: Sequence[str]) -> list[float]:
        def pooled(tokens: Any) -> torch.Tensor:
            return (self._model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)

        # Apart, or the short texts would be padded to the length of a description.
        own, rest = (unit_rows(self._rows("sentence", texts, pooled)) for texts in ([text], others))
        return (rest @ own[0]).tolist()


class LocalLanguageModel(_TextModel):
    """An encoder–decoder such as FLAN-T5, or a decoder such as SmolLM2. Decoding is greedy."""

    def __init__(self, name: str, cache: VectorCache) -> None:
        super().__init__(name, cache, lambda own: f"AutoModelFor{'Seq2Seq' if own.is_encoder_decoder else 'Causal'}LM")
        self._tokenizer.padding_side = "right" if self._model.config.is_encoder_decoder else "left"

    def agreement(self, questions: Sequence[str]) -> list[float]:
        """P(yes) / (P(yes) + P(no)), for the first token of the reply."""
        yes, no = (self._first_tokens(word) for word in ("yes", "no"))
        if not yes - no or not no - yes:
            raise InputError("the neuron's tokenizer cannot tell 'yes' from 'no'. Choose another model")

        def chances(tokens: Any) -> torch.Tensor:
            logits = self._generate(tokens, 1).logits[0].float()
            odds = logits[:, sorted(yes - no)].logsumexp(dim=1) - logits[:, sorted(no - yes)].logsumexp(dim=1)
            return odds.sigmoid()[:, None]

        return self._asked("agreement", questions, chances).ravel().tolist()

    def complete(self, questions: Sequence[str]) -> list[str]:
        def replies(tokens: Any) -> torch.Tensor:
            made = self._generate(tokens, _MOST_NEW_TOKENS)
            new = made.sequences[:, -len(made.logits) :]
            return torch.nn.functional.pad(
                new, (0, _MOST_NEW_TOKENS - new.shape[1]), value=self._tokenizer.pad_token_id
            )

        rows = self._asked(f"{_MOST_NEW_TOKENS} tokens", questions, replies).astype(int).tolist()
        return [self._tokenizer.decode(row, skip_special_tokens=True).strip().partition("\n")[0] for row in rows]

    def _asked(self, purpose: str, questions: Sequence[str], compute: Callable[[Any], torch.Tensor]) -> Floats:
        if not questions:
            return np.zeros((0, 1))
        if not self._tokenizer.chat_template:
            return self._rows(purpose, questions, compute)
        chats = [[{"role": "user", "content": question}] for question in questions]
        prompts = self._tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        return self._rows(purpose, prompts, compute, add_special_tokens=False)

    def _generate(self, tokens: Any, count: int) -> Any:
        return self._model.generate(
            input_ids=tokens["input_ids"],
            attention_mask=tokens["attention_mask"],
            max_new_tokens=count,
            do_sample=False,
            num_beams=1,
            pad_token_id=self._tokenizer.pad_token_id,
            output_logits=True,
            return_dict_in_generate=True,
        )

    def _first_tokens(self, word: str) -> set[int]:
        forms = (space + own for space in ("", " ") for own in (word, word.capitalize()))
        return {self._tokenizer.encode(form, add_special_tokens=False)[0] for form in forms}
