# Profiles differ in these values only. docs/pipeline.md describes each parameter.
profiles:
  demo:
    seed: 0
    encoder: {model: "hf:google/siglip-base-patch16-224", image_size: 128}
    explain:
      datasets:
        shortcut: {format: scenes, path: shortcut}
        clean: {format: scenes, path: clean, attributes: attributes.json, test_per_class: 20}
      classifiers:
        shortcut:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: shortcut
          schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        control:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: clean
          schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      vocabulary: {}
      templates: ["a photo of {}."]
      cases:
        shortcut:
          dataset: clean
          behaviours: [{kind: predicted, label: car}]
        control:
          dataset: clean
          behaviours: [{kind: predicted, label: car}]
      study:
        concepts: 600
        max_images: 185
        max_word_cosine: 0.93
        ridge: 0.01
        erasers: [ortho]
        algorithms: [xpenum, naive]
        depth: 2
        iterations: 250
        shrink: minimal
    leakage:
      datasets:
        clean: {format: scenes, path: clean}
      bottleneck:
        model: timm:resnet18.a1_in1k
        image_size: 64
        min_prevalence: 0.01
        head_width: 32
        schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        label_schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.02}
      probe_c: 1.0
    reliance:
      datasets:
        shortcut: {format: scenes, path: shortcut}
        clean: {format: scenes, path: clean}
        cars: {format: scenes, path: cars, attributes: attributes.json}
      classifiers:
        shortcut:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: shortcut
          schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        control:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: clean
          schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      pool: cars
      concept: car
      target: car
      benchmark_on: control
      # The scores are probabilities, and even a model that is always right wavers in the third decimal.
      agent: {rounds: 2, hypotheses_per_round: 4, level: 0.01, min_effect: 0.05}
      benchmark: {discounts: [0.9, 0.5], repeats: 3, unbiased_subjects: 50}
    check:
      shortcut_classifier: shortcut
      control_classifier: control
      attribute: snow
      min_recovery: 0.9
      max_false_alarms: 0.06

  cpu:
    seed: 0
    encoder: {model: "hf:google/siglip-base-patch16-224"}
    explain:
      datasets:
        eurosat:
          format: folders
          path: eurosat
          train_per_class: 120
          test_per_class: 30
          rename: &eurosat_names
            AnnualCrop: annual crop
            Forest: forest
            HerbaceousVegetation: herbaceous vegetation
            Highway: highway
            Industrial: industrial area
            Pasture: pasture
            PermanentCrop: permanent crop
            Residential: residential area
            River: river
            SeaLake: sea or lake
        imagenette:
          format: folders
          path: imagenette
          train_per_class: 120
          test_per_class: 30
          rename: &imagenette_names
            n01440764: tench
            n02102040: English springer
            n02979186: cassette player
            n03000684: chain saw
            n03028079: church
            n03394916: French horn
            n03417042: garbage truck
            n03425413: gas pump
            n03445777: golf ball
            n03888257: parachute
        eurosat_few: {format: folders, path: eurosat, train_per_class: 30, test_per_class: 0, rename: *eurosat_names}
        imagenette_few: {format: folders, path: imagenette, train_per_class: 30, test_per_class: 0, rename: *imagenette_names}
      classifiers:
        eurosat:
          model: timm:resnet18.a1_in1k
          image_size: 128
          train_on: eurosat
          schedule: {epochs: 5, optimiser: sgd, learning_rate: 0.05, decay: cosine}
        imagenette:
          model: timm:resnet18.a1_in1k
          image_size: 128
          train_on: imagenette
          schedule: {epochs: 5, optimiser: sgd, learning_rate: 0.05, decay: cosine}
        # Those two confuse no pair of classes in even ten images. These see a quarter of the data, and err more.
        eurosat_few:
          model: timm:resnet18.a1_in1k
          image_size: 128
          train_on: eurosat_few
          schedule: {epochs: 5, optimiser: sgd, learning_rate: 0.05, decay: cosine}
        imagenette_few:
          model: timm:resnet18.a1_in1k
          image_size: 128
          train_on: imagenette_few
          schedule: {epochs: 5, optimiser: sgd, learning_rate: 0.05, decay: cosine}
      vocabulary: {}
      templates: ["a photo of {}.", "an image showing {}.", "{}"]
      cases:
        eurosat:
          dataset: eurosat
          behaviours: [{kind: correct, label: herbaceous vegetation}]
        eurosat_few:
          dataset: eurosat
          behaviours: [{kind: confused}]
        imagenette:
          dataset: imagenette
          behaviours: [{kind: correct, label: church}]
        imagenette_few:
          dataset: imagenette
          behaviours: [{kind: confused}]
      study:
        concepts: 300
        dimensions: 512
        max_images: 185
        max_word_cosine: 0.93
        ridge: 0.01
        erasers: [ortho, splice, leace]
        algorithms: [xpenum, xpsatenum, naive, smallest, robust]
        depth: 2
        iterations: 250
        shrink: paper
        timeout: 3600
    leakage:
      datasets:
        cub: {format: cub, path: cub, classes: 50}
      bottleneck:
        model: timm:resnet18.a1_in1k
        image_size: 128
        min_prevalence: 0.01
        head_width: 32
        schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.001, weight_decay: 0.00001, decay: cosine}
        label_schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.02, weight_decay: 0.00001}
      probe_c: 1.0
    reliance:
      datasets:
        dogs: {format: coco, path: dogs, images: images, annotations: [captions.json], attributes: attributes.json}
      classifiers:
        resnet18: {model: "timm:resnet18.a1_in1k"}
      pool: dogs
      concept: dog
      target: [151, 268]  # ImageNet's dog breeds.
      benchmark_on: resnet18
      agent: {rounds: 3, hypotheses_per_round: 4, level: 0.01, min_effect: 0.0}
      benchmark: {discounts: [0.9, 0.5], repeats: 5, unbiased_subjects: 300}
    check: null

  paper:
    only_by_name: true
    seed: 42
    encoder: {model: "open_clip:ViT-B-32-quickgelu/openai"}
    explain:
      datasets:
        eurosat: {format: folders, path: eurosat, rename: *eurosat_names}
        rival10: {format: rival10, path: rival10}
      classifiers:
        resnet_eurosat:
          # For the paper's SSL4EO backbone, add "weights: FILE" and "head_only: true".
          model: torchvision:resnet18
          train_on: eurosat
          schedule: &paper_fine_tuning {epochs: 5, optimiser: sgd, learning_rate: 0.05}
        resnet_rival10: {model: "torchvision:resnet18", train_on: rival10, schedule: *paper_fine_tuning}
        vgg_eurosat: {model: "torchvision:vgg19", train_on: eurosat, schedule: *paper_fine_tuning}
        vgg_rival10: {model: "torchvision:vgg19", train_on: rival10, schedule: *paper_fine_tuning}
      # For the paper's own filter, add "wordnet: FILE" with the Core WordNet list.
      vocabulary: {captions: coco/annotations/captions_train2017.json}
      templates: ["a photo of {}.", "an image showing {}.", "{}"]
      cases:
        resnet_eurosat: &eurosat_case
          dataset: eurosat
          behaviours: [{kind: correct, label: residential area}, {kind: confused}]
        vgg_eurosat: *eurosat_case
        resnet_rival10: &rival10_case
          dataset: rival10
          behaviours: [{kind: correct, label: 6}, {kind: confused}]
        vgg_rival10: *rival10_case
        zero_shot_rival10: {dataset: rival10, zero_shot: true, behaviours: [{kind: correct, label: 6}]}
      study:
        concepts: 300
        max_images: 185
        max_word_cosine: 0.9
        ridge: 0.01
        erasers: [ortho, splice, leace]
        algorithms: [xpenum, xpsatenum, naive, smallest, robust]
        depth: 2
        iterations: 250
        shrink: paper
        timeout: 3600
        judge: anthropic:claude-sonnet-5-6
    leakage:
      datasets:
        cub: {format: cub, path: cub}
      bottleneck:
        model: timm:convnext_base.fb_in1k
        min_prevalence: 0.01
        head_width: 512
        schedule: {epochs: 30, optimiser: adamw, learning_rate: 0.0001, weight_decay: 0.00001}
        label_schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.0001, weight_decay: 0.00001}
      probe_c: 1.0
    reliance:
      datasets:
        dogs: {format: coco, path: dogs, images: images, annotations: [captions.json], attributes: attributes.json}
      classifiers:
        resnet18: {model: "torchvision:resnet18"}
      pool: dogs
      concept: dog
      target: [151, 268]
      benchmark_on: resnet18
      agent: {rounds: 10, hypotheses_per_round: 4, level: 0.01, min_effect: 0.0}
      benchmark: {discounts: [0.9, 0.5], repeats: 5, unbiased_subjects: 300}
    check: null
