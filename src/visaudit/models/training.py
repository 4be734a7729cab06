"""Seeded training loops."""

import math
from collections.abc import Callable

import torch
from torch import nn

from visaudit.data.imageset import ImageSet
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier, Preprocessing
from visaudit.models.device import choose_device
from visaudit.models.schedule import Schedule
from visaudit.progress import progress_bar
from visaudit.store.cache import VectorCache

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def seed_torch(seed: int) -> None:
    """Call before building a network: it fixes initial weights and dropout."""
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.benchmark = False


def fit(
    network: nn.Module,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    loss: Loss,
    schedule: Schedule,
    description: str,
    prepare: Callable[[torch.Tensor], torch.Tensor] = lambda batch: batch,
) -> None:
    device = choose_device()
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    optimiser = (
        torch.optim.SGD(network.parameters(), rate, momentum=0.9, weight_decay=decay)
        if schedule.optimiser == "sgd"
        else torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    )
    # Equal batches, since a last batch of one image would break batch normalisation.
    batches = math.ceil(len(inputs) / schedule.batch_size)
    steps = schedule.epochs * batches
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: schedule.rate_factor(step / steps))
    with progress_bar(description, steps, "batches") as bar:
        for _ in range(schedule.epochs):
            for rows in torch.randperm(len(inputs)).tensor_split(batches):
                value = loss(network(prepare(inputs[rows].to(device))), targets[rows].to(device))
                if not value.isfinite():
                    raise InputError(f"{description} diverged. Lower its learning_rate, now {rate}")
                optimiser.zero_grad()
                value.backward()
                optimiser.step()
                rates.step()
                bar.update()
    network.eval()


def fit_on_images(
    network: nn.Module,
    preprocessing: Preprocessing,
    images: ImageSet,
    targets: torch.Tensor,
    loss: Loss,
    schedule: Schedule,
    description: str,
) -> None:
    """Train every layer, with random left–right flips."""

    def flip_and_normalise(pixels: torch.Tensor) -> torch.Tensor:
        flipped = (torch.rand(len(pixels), 1, 1, 1) < 0.5).to(pixels.device)
        return preprocessing.normalise(torch.where(flipped, pixels.flip(-1), pixels))

    if len(images) < 2:
        raise InputError(f"{description} needs training images, and has {len(images)}. Check the dataset's split")
    pixels = torch.stack([preprocessing.pixels(sample.open()) for sample in images.samples])
    fit(network, pixels, targets, loss, schedule, description, flip_and_normalise)


def fine_tune(classifier: Classifier, images: ImageSet, schedule: Schedule, description: str) -> None:
    labels = torch.from_numpy(images.labels())
    loss = nn.functional.cross_entropy
    fit_on_images(classifier, classifier.preprocessing, images, labels, loss, schedule, description)


def train_head(classifier: Classifier, images: ImageSet, schedule: Schedule, description: str) -> None:
    """Train the last layer alone, on frozen features."""
    features, labels = torch.from_numpy(classifier.features(images, VectorCache())), torch.from_numpy(images.labels())
    fit(classifier.head, features, labels, nn.functional.cross_entropy, schedule, description)
