# Every stage exists once per profile: dvc repro STAGE@PROFILE. See docs/pipeline.md.
vars:
  # .venv comes last, so that DVC finds visaudit whether or not an environment is active.
  - pipeline: env PATH="$PATH:.venv/bin" visaudit-pipeline
  - src: src/visaudit

stages:
  # DVC runs this first when no stage is named, and stops here instead of starting every profile.
  name_a_stage:
    cmd: ${pipeline} refuse

  data:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage data ${key}
      deps:
        - subsets
        - ${src}/pipeline/stages/data.py
        - ${src}/data
        - ${src}/arrays.py
      params:
        - profiles.${key}.explain.datasets
        - profiles.${key}.explain.vocabulary
        - profiles.${key}.leakage.datasets
        - profiles.${key}.reliance.datasets
        - profiles.${key}.reliance.selections
        - profiles.${key}.find.official
        - profiles.${key}.concepts.datasets
        - profiles.${key}.concepts.selections
      outs:
        - results/${key}/data/explain
        - results/${key}/data/leakage
        - results/${key}/data/reliance
        - results/${key}/data/find
        - results/${key}/data/concepts
        - results/${key}/provenance/data.json

  # Which concepts explain a behaviour?
  train_explain:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage train_explain ${key}
      deps:
        - results/${key}/data/explain
        - ${src}/pipeline/stages/train.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/stats/regression.py
        - ${src}/models/classifiers.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
        - ${src}/data/class_names.py
        - ${src}/data/text.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.explain.classifiers
      outs:
        - results/${key}/train_explain
        - results/${key}/provenance/train_explain.json

  embed_explain:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage embed_explain ${key}
      deps:
        - results/${key}/data/explain
        - results/${key}/train_explain
        - ${src}/pipeline/stages/explain/embed.py
        - ${src}/studies/explain/inputs.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/stats/regression.py
        - ${src}/models
      params:
        - profiles.${key}.encoder
        - profiles.${key}.explain.templates
        - profiles.${key}.explain.cases
      outs:
        - results/${key}/embed_explain
        - results/${key}/provenance/embed_explain.json

  explain:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage explain ${key}
      deps:
        - results/${key}/embed_explain
        - ${src}/pipeline/stages/explain/search.py
        - ${src}/studies/explain/results.py
        - ${src}/studies/explain/method
        - ${src}/studies/explain/settings.py
        - ${src}/agents
        - ${src}/data/encoding.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/stats
        - ${src}/arrays.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.explain.cases
        - profiles.${key}.explain.study
      outs:
        - results/${key}/explain
        - results/${key}/provenance/explain.json

  plot_explain:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage plot_explain ${key}
      deps:
        - results/${key}/explain
        - ${src}/pipeline/stages/figures.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/studies/explain/settings.py
        - ${src}/stats/inference.py
        - ${src}/arrays.py
        - ${src}/studies/concepts/method/results.py
        - ${src}/studies/find/method/results.py
      outs:
        - figures/${key}/explain:
            cache: false

  # Does the concept bottleneck tell the truth?
  train_leakage:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage train_leakage ${key}
      deps:
        - results/${key}/data/leakage
        - ${src}/pipeline/stages/leakage/train.py
        - ${src}/studies/leakage/training.py
        - ${src}/studies/leakage/method/concepts.py
        - ${src}/data/datasets/class_level.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/stats/regression.py
        - ${src}/models/bottleneck.py
        - ${src}/models/bottleneck_training.py
        - ${src}/models/classifiers.py
        - ${src}/models/depth.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.leakage.bottleneck
      outs:
        - results/${key}/train_leakage
        - results/${key}/provenance/train_leakage.json

  embed_leakage:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage embed_leakage ${key}
      deps:
        - results/${key}/data/leakage
        - results/${key}/train_leakage
        - ${src}/pipeline/stages/leakage/embed.py
        - ${src}/studies/leakage/inputs.py
        - ${src}/studies/leakage/training.py
        - ${src}/studies/leakage/method/concepts.py
        - ${src}/data/datasets/class_level.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/stats/regression.py
        - ${src}/models/bottleneck.py
        - ${src}/models/bottleneck_training.py
        - ${src}/models/classifiers.py
        - ${src}/models/depth.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
      params:
        - profiles.${key}.seed
      outs:
        - results/${key}/embed_leakage
        - results/${key}/provenance/embed_leakage.json

  leakage:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage leakage ${key}
      deps:
        - results/${key}/data/leakage
        - results/${key}/embed_leakage
        - ${src}/pipeline/stages/leakage/measure.py
        - ${src}/studies/leakage/measures.py
        - ${src}/studies/leakage/results.py
        - ${src}/studies/leakage/showcase.py
        - ${src}/studies/leakage/figures/names.py
        - ${src}/studies/leakage/figures/verdict.py
        - ${src}/plotting/style.py
        - ${src}/plotting/tables.py
        - ${src}/studies/leakage/method
        - ${src}/studies/leakage/settings.py
        - ${src}/stats
        - ${src}/data/encoding.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.leakage.study
        - profiles.${key}.leakage.validation
      outs:
        - results/${key}/leakage
        - results/${key}/provenance/leakage.json

  leakage_variants:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage leakage_variants ${key}
      deps:
        - results/${key}/data/leakage
        - ${src}/pipeline/stages/leakage/variants.py
        - ${src}/studies/leakage/variants.py
        - ${src}/studies/leakage/inputs.py
        - ${src}/studies/leakage/measures.py
        - ${src}/studies/leakage/method
        - ${src}/studies/leakage/settings.py
        - ${src}/stats
        - ${src}/studies/leakage/training.py
        - ${src}/data/datasets/class_level.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/models/bottleneck.py
        - ${src}/models/bottleneck_training.py
        - ${src}/models/classifiers.py
        - ${src}/models/depth.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.leakage.bottleneck
        - profiles.${key}.leakage.study
        - profiles.${key}.leakage.variants
      outs:
        - results/${key}/leakage_variants
        - results/${key}/provenance/leakage_variants.json

  plot_leakage:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage plot_leakage ${key}
      deps:
        - results/${key}/leakage
        - results/${key}/leakage_variants
        - ${src}/pipeline/stages/figures.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/studies/explain/settings.py
        - ${src}/stats/inference.py
        - ${src}/arrays.py
        - ${src}/studies/concepts/method/results.py
        - ${src}/studies/find/method/results.py
      outs:
        - figures/${key}/leakage:
            cache: false

  # Which attribute does the model rely on?
  train_reliance:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage train_reliance ${key}
      deps:
        - results/${key}/data/reliance
        - ${src}/pipeline/stages/train.py
        - ${src}/arrays.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/stats/regression.py
        - ${src}/models/classifiers.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
        - ${src}/data/class_names.py
        - ${src}/data/text.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.reliance.classifiers
      outs:
        - results/${key}/train_reliance
        - results/${key}/provenance/train_reliance.json

  embed_reliance:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage embed_reliance ${key}
      deps:
        - results/${key}/data/reliance
        - results/${key}/train_reliance
        - ${src}/pipeline/stages/reliance/embed.py
        - ${src}/models/replay.py
        - ${src}/studies/reliance/benchmark_models.py
        - ${src}/studies/reliance/scorers.py
        - ${src}/studies/reliance/method
        - ${src}/studies/reliance/settings.py
        - ${src}/agents
        - ${src}/models
        - ${src}/data
        - ${src}/stats
        - ${src}/arrays.py
        - ${src}/models/lazy_encoder.py
      params:
        - profiles.${key}.encoder
        - profiles.${key}.reliance.concept
        - profiles.${key}.reliance.audits
        - profiles.${key}.reliance.planted_in
      outs:
        - results/${key}/embed_reliance
        - results/${key}/provenance/embed_reliance.json

  reliance:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage reliance ${key}
      deps:
        - results/${key}/data/reliance
        - results/${key}/train_reliance
        - results/${key}/embed_reliance
        - ${src}/pipeline/stages/reliance/discover.py
        - ${src}/pipeline/stages/reliance/embed.py
        - ${src}/models/replay.py
        - ${src}/studies/reliance/backends.py
        - ${src}/studies/reliance/benchmark_models.py
        - ${src}/studies/reliance/scorers.py
        - ${src}/studies/reliance/run.py
        - ${src}/studies/reliance/transcript.py
        - ${src}/studies/reliance/figures/page.py
        - ${src}/studies/reliance/figures/page.html
        - ${src}/studies/reliance/figures/sentences.py
        - ${src}/studies/reliance/method
        - ${src}/studies/reliance/settings.py
        - ${src}/agents
        - ${src}/models
        - ${src}/data
        - ${src}/stats
        - ${src}/arrays.py
        - ${src}/models/lazy_encoder.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.encoder
        - profiles.${key}.reliance.concept
        - profiles.${key}.reliance.audits
        - profiles.${key}.reliance.agent
        - profiles.${key}.reliance.planted_in
        - profiles.${key}.reliance.planted
      outs:
        - results/${key}/reliance
        - results/${key}/provenance/reliance.json

  reliance_systems:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage reliance_systems ${key}
      deps:
        - results/${key}/data/reliance
        - ${src}/pipeline/stages/reliance/systems.py
        - ${src}/studies/reliance/benchmark.py
        - ${src}/models/replay.py
        - ${src}/studies/reliance/backends.py
        - ${src}/studies/reliance/benchmark_models.py
        - ${src}/studies/reliance/scorers.py
        - ${src}/studies/reliance/run.py
        - ${src}/studies/reliance/transcript.py
        - ${src}/studies/reliance/figures/page.py
        - ${src}/studies/reliance/figures/page.html
        - ${src}/studies/reliance/figures/sentences.py
        - ${src}/studies/reliance/method
        - ${src}/studies/reliance/settings.py
        - ${src}/agents
        - ${src}/models
        - ${src}/data
        - ${src}/stats
        - ${src}/arrays.py
        - ${src}/models/lazy_encoder.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.encoder
        - profiles.${key}.reliance.systems
      outs:
        - results/${key}/reliance_systems
        - results/${key}/provenance/reliance_systems.json

  plot_reliance:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage plot_reliance ${key}
      deps:
        - results/${key}/reliance
        - results/${key}/reliance_systems
        - ${src}/pipeline/stages/figures.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/studies/explain/settings.py
        - ${src}/stats/inference.py
        - ${src}/arrays.py
        - ${src}/studies/concepts/method/results.py
        - ${src}/studies/find/method/results.py
      outs:
        - figures/${key}/reliance:
            cache: false

  # What does a black-box function compute?
  find:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage find ${key}
      deps:
        - results/${key}/data/find
        - ${src}/pipeline/stages/find/interpret.py
        - ${src}/studies/find
        - ${src}/models/replay.py
        - ${src}/studies/find/method
        - ${src}/studies/find/settings.py
        - ${src}/agents
        - ${src}/arrays.py
        - ${src}/data/encoding.py
        - ${src}/studies/find/records.py
        - ${src}/studies/find/method/record_types.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/text.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/text.py
        - ${src}/stats/inference.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.find.parts
      outs:
        - results/${key}/find
        - results/${key}/provenance/find.json

  plot_find:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage plot_find ${key}
      deps:
        - results/${key}/find
        - ${src}/pipeline/stages/figures.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/arrays.py
        - ${src}/studies/concepts/method/results.py
        - ${src}/studies/explain/settings.py
        - ${src}/studies/find/method/results.py
        - ${src}/stats/inference.py
      outs:
        - figures/${key}/find:
            cache: false

  # Does a concept explanation deserve belief?
  train_concepts:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage train_concepts ${key}
      deps:
        - results/${key}/data/concepts
        - ${src}/pipeline/stages/train.py
        - ${src}/arrays.py
        - ${src}/data/class_names.py
        - ${src}/data/images.py
        - ${src}/data/imageset.py
        - ${src}/data/prepared.py
        - ${src}/data/text.py
        - ${src}/models/classifiers.py
        - ${src}/models/inference.py
        - ${src}/models/loading.py
        - ${src}/models/resume.py
        - ${src}/models/schedule.py
        - ${src}/models/settings.py
        - ${src}/models/training.py
        - ${src}/models/weights.py
        - ${src}/stats/regression.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.concepts.classifiers
      outs:
        - results/${key}/train_concepts
        - results/${key}/provenance/train_concepts.json

  concepts:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage concepts ${key}
      deps:
        - results/${key}/data/concepts
        - results/${key}/train_concepts
        - ${src}/pipeline/stages/concepts/analyse.py
        - ${src}/studies/concepts
        - ${src}/studies/concepts/method
        - ${src}/studies/concepts/settings.py
        - ${src}/models
        - ${src}/data
        - ${src}/stats
        - ${src}/arrays.py
        - ${src}/agents/messages.py
        - ${src}/models/replay.py
        - ${src}/models/lazy_encoder.py
        - ${src}/studies/concepts/figures/saved.py
        - ${src}/studies/concepts/figures/verdict.py
        - ${src}/plotting/style.py
        - ${src}/plotting/tables.py
      params:
        - profiles.${key}.seed
        - profiles.${key}.encoder
        - profiles.${key}.concepts.cases
      outs:
        - results/${key}/concepts
        - results/${key}/provenance/concepts.json

  plot_concepts:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage plot_concepts ${key}
      deps:
        - results/${key}/concepts
        - ${src}/pipeline/stages/figures.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/arrays.py
        - ${src}/studies/concepts/method/results.py
        - ${src}/studies/explain/settings.py
        - ${src}/studies/find/method/results.py
        - ${src}/stats/inference.py
      outs:
        - figures/${key}/concepts:
            cache: false

  # Which published claims hold?
  figures:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage figures ${key}
      deps:
        - figures/${key}/explain
        - figures/${key}/leakage
        - figures/${key}/reliance
        - figures/${key}/find
        - figures/${key}/concepts
        - ${src}/pipeline/stages/ledger.py
        - ${src}/plotting
        - ${src}/ledger
        - ${src}/studies
        - ${src}/stats/inference.py
        - ${src}/arrays.py
        - ${src}/studies/find/method/results.py
      outs:
        - figures/${key}/README.md:
            cache: false
        - figures/${key}/claims.csv:
            cache: false
        - figures/${key}/claims.md:
            cache: false

  check:
    foreach: ${profiles}
    do:
      cmd: ${pipeline} stage check ${key}
      deps:
        - results/${key}/explain
        - results/${key}/leakage
        - results/${key}/reliance
        - results/${key}/find
        - results/${key}/concepts
        - ${src}/pipeline/stages/check.py
        - ${src}/studies/reliance/method
        - ${src}/studies/reliance/settings.py
        - ${src}/agents/messages.py
        - ${src}/data
        - ${src}/arrays.py
      params:
        - profiles.${key}.check
      outs:
        - results/${key}/check
