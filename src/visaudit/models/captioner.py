"""A local vision–language model, such as SmolVLM, that answers questions about images."""

from collections.abc import Sequence

import torch
from PIL import Image

from visaudit.device import choose_device
from visaudit.models.loading import loading, split_model_name

_MAX_TOKENS = 60


class Captioner:
    def __init__(self, spec: str) -> None:
        import transformers

        _, name = split_model_name(spec, ["hf"])
        transformers.logging.disable_progress_bar()
        with loading(spec):
            self._processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
            self._model = transformers.AutoModelForImageTextToText.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False
            )
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            # Tiling enlarges a small photo seventeenfold, for no more detail.
            self._processor.image_processor.do_image_splitting = False
        self._model.eval().to(choose_device())

    def __call__(self, question: str, images: Sequence[Image.Image]) -> str:
        content = [*({"type": "image"} for _ in images), {"type": "text", "text": question}]
        prompt = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = self._processor(text=[prompt], images=[list(images)], return_tensors="pt").to(self._model.device)
        with torch.inference_mode():
            tokens = self._model.generate(**inputs, max_new_tokens=_MAX_TOKENS, do_sample=False)
        return self._processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
