"""Trains the kinds of bottleneck that Koh et al. (2020) compare, and two more, and measures each."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from visaudit.data.imageset import ImageSet
from visaudit.models.backbone_stages import stage_features
from visaudit.models.bottleneck_training import Trainer
from visaudit.models.settings import HeadSettings, NetworkSettings, Variant
from visaudit.models.training import Inputs, build_classifier, seed_torch
from visaudit.store.cache import VectorCache
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.arrays import as_problem
from visaudit.studies.leakage.embedding import head_arrays, label_arrays
from visaudit.studies.leakage.method.label_head import examine_head
from visaudit.studies.leakage.method.measures import measure
from visaudit.studies.leakage.method.results import Measures
from visaudit.studies.leakage.result import VariantRun, VariantsResult
from visaudit.studies.leakage.settings import LeakageSettings
from visaudit.studies.leakage.training import choose_concepts, new_heads


@dataclass(frozen=True)
class VariantComparison:
    """The dataset, backbone and settings that all the variants share."""

    dataset: str
    images: ImageSet
    network: NetworkSettings
    heads: HeadSettings
    frozen: bool  # Whether only the heads are trained.
    settings: LeakageSettings

    def run(self, family: tuple[Variant, ...], seed: int, state_file: Path) -> VariantsResult:
        """Train and measure one family of variants with one seed. `state_file` lets a backbone's training resume."""
        images, cache = self.images, VectorCache()
        names, _ = choose_concepts(images, self.heads.min_prevalence)
        labels = label_arrays(images, names)
        base, train = build_classifier(self.network, len(images.class_names), seed), labels["train"]
        backbone: nn.Module = nn.Identity() if self.frozen else base.backbone
        if self.frozen:
            inputs = Inputs(torch.from_numpy(stage_features(base, images, cache).final[train]))
        else:
            inputs = Inputs.of_images(images.where(train), base.preprocessing)
        trainer = Trainer(inputs, labels["concept_labels"][train], labels["labels"][train], self.heads)
        seed_torch(seed)
        shared = new_heads(base, len(names), family[0], self.heads)
        trainer.concept_phase(backbone, shared, None if self.frozen else state_file)
        depths = stage_features(base, images, cache)

        results: dict[Variant, Measures] = {}
        for variant in family:
            heads = deepcopy(shared)
            heads.variant = variant
            seed_torch(seed)
            trainer.label_phase(backbone, heads)
            embedded = Embedded(labels | head_arrays(heads, depths, with_label_head=True), {"concepts": names})
            problem = as_problem(embedded, self.settings.probe_c)
            if variant == "independent" and problem.head:  # Its scores are those of the sequential model.
                results[variant] = replace(results["sequential"], head=examine_head(problem, problem.head, seed))
            else:
                results[variant] = measure(problem, self.settings, seed, ("hard", "soft"))
        runs = tuple(VariantRun(self.dataset, variant, measures) for variant, measures in results.items())
        return VariantsResult({self.dataset: images.describe(self.dataset)}, self.network.model, self.frozen, 1, runs)
