import numpy as np
import pytest
import torch
from samples import noise_set
from tiny_models import save_detector

from visaudit.errors import InputError
from visaudit.models.detectors import Detector
from visaudit.store.cache import VectorCache


@pytest.mark.parametrize("kind", ["OwlViT", "Owlv2", "GroundingDino", "Detr"])
def test_the_best_box_matches_the_library(kind, tmp_path):
    model, processor = save_detector(kind, tmp_path)
    images, detector = noise_set(2), Detector(f"hf:{tmp_path}", VectorCache())
    found = detector.detect(images, ["cat", "dog"], threshold=0.0)[1]
    confidence, box = next(each for each in found if each.box.name == "dog")

    picture = images.samples[1].open()
    text = {} if kind == "Detr" else {"text": "dog." if kind == "GroundingDino" else ["a photo of a dog"]}
    with torch.no_grad():
        output = model(**processor(images=picture, **text, return_tensors="pt"))
    if kind == "Detr":
        (reference,) = processor.post_process_object_detection(output, 0.0, [picture.size[::-1]])
        reference["scores"] = output.logits[0].softmax(dim=1)[:, 1]
        with pytest.raises(InputError, match=r"unknown class 'dgo'\. Did you mean 'dog'"):
            detector.detect(images, ["dgo"], 0.0)
    else:
        sizes = [picture.size[::-1]]
        (reference,) = processor.post_process_grounded_object_detection(output, threshold=-1.0, target_sizes=sizes)
        if kind == "GroundingDino":  # The library also counts the start token and the full stop.
            reference["scores"] = output.logits[0, :, 1].sigmoid()
    best = reference["scores"].argmax()
    assert 0 < confidence == pytest.approx(reference["scores"][best].item(), abs=1e-5)
    corners = box.x, box.y, box.x + box.width, box.y + box.height
    np.testing.assert_allclose(corners, reference["boxes"][best], atol=1e-3)
    assert not any(detector.detect(images, ["dog"], threshold=1.1))
