"""Image classifiers from transformers, as black boxes."""

import torch

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.inference import run_cached
from visaudit.models.loading import loading, split_model_name, weights_key
from visaudit.store.cache import VectorCache, content_key


class HubClassifier:
    """`spec` is `hf:NAME`. `independent` is true where each class has a sigmoid of its own."""

    def __init__(self, spec: str) -> None:
        import transformers

        _, name = split_model_name(spec, ["hf"])
        transformers.logging.disable_progress_bar()
        with loading(spec):
            self._model, report = transformers.AutoModelForImageClassification.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
            if report["missing_keys"]:
                raise InputError(f"{spec} has no trained classifier head. Choose a model for image classification")
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        config = self._model.config
        self.class_names = [config.id2label[index] for index in range(config.num_labels)]
        self.independent = config.problem_type == "multi_label_classification"
        self._key = content_key("logits", weights_key(self._model), self._processor.to_json_string())
        self._model.eval().to(choose_device())

    def logits(self, images: ImageSet, cache: VectorCache) -> Floats:
        def compute(batch: list[Sample]) -> torch.Tensor:
            pixels = self._processor([sample.open() for sample in batch], return_tensors="pt")["pixel_values"]
            return self._model(pixels.to(self._model.device)).logits

        return run_cached(images.samples, Sample.key, compute, model_key=self._key, cache=cache, description="Scoring")
