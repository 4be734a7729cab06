# Profiles differ in these values only. docs/pipeline.md describes each parameter.
profiles:
  demo:
    jobs: 4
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
          schedule: {epochs: 3, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        control:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: clean
          schedule: {epochs: 3, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      vocabulary: {}
      vocabulary_kind: photos  # With the paper's hundreds of words, which one leads depends on the seed.
      templates: ["a photo of {}."]
      cases:
        shortcut:
          dataset: clean
          behaviours: [{kind: predicted, label: car}]
        control:
          dataset: clean
          behaviours: [{kind: predicted, label: car}]
      study:
        concepts: 24
        max_images: 185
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
        checkpoint_every: 2
        schedule: {epochs: 6, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        label_schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.02}
      study: {probe_c: 1.0, remove: hard}
      variants:
        seeds: 1
        frozen: true
        head_width: 32
        schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.003, decay: cosine}
        label_schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.02}
      validation: {cases: 10, gains: [0, 2, 5]}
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
          head_only: true  # Trained whole, it follows the snow's brightness too, and for some seeds that is the finding.
          schedule: {epochs: 40, optimiser: adamw, learning_rate: 0.01, decay: cosine}
        control:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: clean
          schedule: {epochs: 5, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      selections: {}
      concept: car
      audits:
        shortcut: {pool: cars, target: car}
        control: {pool: cars, target: car}
      # The scores are probabilities, and even a model that is always right wavers in the third decimal.
      agent: {rounds: 2, level: 0.01, min_effect: 0.05, max_images: 0}
      segmenter: iem
      planted_in: {pool: cars, classifier: control}
      planted: {discounts: [0.9, 0.5], repeats: 2, unbiased_subjects: 40, burst_subjects: 10, bursts: 30, frames: 3}
      objects: null
      systems: null
      personas: null  # Its edits would each need the encoder.
    find:
      official: null
      parts:
        numeric: {family: numeric, functions: 30}
        strings: {family: strings, functions: 20}
        entities: {family: entities, functions: 6, judge: "encoder:sentence-transformers/all-MiniLM-L12-v2"}
    concepts:
      datasets:
        shortcut: {format: scenes, path: shortcut}
        clean: {format: scenes, path: clean}
      selections:
        # With snow in a third of the scenes, and not a fifth, it is clearly the residual's strongest part.
        three_settings:
          - {dataset: clean, having: snow}
          - {dataset: clean, having: grass}
          - {dataset: clean, having: city}
      classifiers:
        shortcut:
          model: timm:resnet18.a1_in1k
          image_size: 64
          train_on: shortcut
          schedule: {epochs: 3, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      cases:
        labelled:
          classifier: shortcut
          probes: [clean, shortcut]
          class_concepts: true
          analyses: [explanations, dependence, learnability, fidelity, ufo]
          halvings: 1
          budget: 8
        withheld:
          classifier: shortcut
          probes: [three_settings]
          analyses: [elude]
          withhold: [city, grass, snow]  # Any two of them would give the third away.
          directions: 2
    shortcuts:
      datasets:
        clean: {format: scenes, path: clean}
      pairs:
        # Arbitrary groups, since one shape against another is too easy to need a shortcut.
        scenes:
          dataset: clean
          classes: {first group: [car, house, airplane], second group: [bus, sailboat, hot air balloon]}
          size: 56
          audit: 60
          train: 60
          test: 100
          segmenter: iem
      training:
        network: {model: "timm:resnet18.a1_in1k"}
        schedule: &whole_on_marks {epochs: 6, optimiser: adamw, learning_rate: 0.001, batch_size: 16, decay: cosine}
      cases:
        - {pair: scenes, marks: [border, vignette]}  # A caption lies where the objects stand, and a sound twin can react there.
      audit: {photos: 60}
      more_photos: [20]
      nulls:
        audits: 4
        cases: [{pair: scenes, mark: patch, training: whole}]
        training: &tiny_network
          network: {model: "timm:test_resnet", pretrained: false, image_size: 32}
          schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.003, batch_size: 16, decay: cosine}
      baselines: null  # The encoder would double this study's time.
      shape_bias: null  # It needs ImageNet's classes, and a download of VGG.
    repair:
      datasets:
        clean: {format: scenes, path: clean}
      waterbirds:
        network: {model: "timm:resnet18.a1_in1k"}
        waterbirds: [bus, car]
        land: [grass]
        water: [beach]
        per_class: 120
        size: 64
        blocks: {train: 2, validation: 2, test: 2}
        copies: 1
        correlations: [1.0]
        seeds: 1
        b2t: false  # The encoder would double this part's time.
      context:
        dataset: clean
        left_out: [wheeled, flying]  # These follow from the object.
        planted:
          - {category: car, context: snow, exclusive: 3}
          - {category: bus, context: city, exclusive: 3}
        network: {model: "timm:resnet18.a1_in1k", image_size: 96}
        trained_from: fc
        standard: [{epochs: 20, optimiser: adamw, learning_rate: 0.01, batch_size: 96, decay: cosine}]
        fine_tuning: {epochs: 15, optimiser: adamw, learning_rate: 0.003, batch_size: 96}
        selection: {pairs: 2, min_photos: 5, folds: 3, rounds: 3}
        methods:
          anchor_weight: 0.01  # Singh's. At the replication's 0.1 the maps barely move, which leaves nothing to check.
          decorrelation_weights: [1.0e-8, 1.0e-7]
          groups: {colour: [red, yellow, blue, purple], setting: [snow, grass, beach, night, city]}
        resamples: 300
      latent:
        cases:
          generator: &planted_bias
            dataset: clean
            network: {model: "timm:resnet18.a1_in1k", image_size: 32}  # Larger, it has little left to gain.
            targets: {planted: [wheeled]}
            protected: snow
            keep_conflicting: 0.06
            generator: {model: scenes, latent_size: 6, latents: 400, fitted: 400, paired: 400}
          features: {<<: *planted_bias, generator: null, svm_c: [0.001]}
    views:
      datasets:
        clean: {format: scenes, path: clean, train_per_class: 10, test_per_class: 10}
      object_box: [0.15, 0.3, 0.85, 0.95]  # The scenes have no boxes, and every object lies about here.
      correspondence: {network: {model: "timm:resnet18.a1_in1k", image_size: 96}, candidates: 20, voters: 5}
      # At 96 px, Grad-CAM would have only 3 × 3 cells, which are too few to find the object reliably.
      heatmaps: {network: {model: "timm:resnet18.a1_in1k", image_size: 160}, photos: 60}
    hive:
      datasets:
        # Two photos a class, so that the model makes mistakes to ask about.
        clean: {format: scenes, path: clean, train_per_class: 2, test_per_class: 18}
      explained:
        network: {model: "timm:resnet18.a1_in1k", image_size: 64}
        schedule: {epochs: 30, optimiser: adamw, learning_rate: 0.01}
        sample: 54
        matcher: null
      study: {sets: 2}
      rehearsal: {people: 30, accuracy: 0.4, helped_accuracy: 0.9, simulations: 200}
    labels:
      datasets:
        cars: {format: scenes, path: cars, attributes: attributes.json}
      planted_in: cars
      policies:
        pools: [{dataset: cars, cases: 25}]
        judges: null  # The scenes have no boxes.
    check:
      withheld_case: withheld
      shortcut_classifier: shortcut
      control_classifier: control
      attribute: snow
      min_recovery: 0.9
      max_false_alarms: 0.06

  cpu:
    jobs: 4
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
          only: subsets/imagenette.txt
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
        imagenette_few:
          format: folders
          path: imagenette
          only: subsets/imagenette.txt
          train_per_class: 30
          test_per_class: 0
          rename: *imagenette_names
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
      vocabulary_kind: paper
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
        cub_by_class: {format: cub, path: cub, classes: 50, concept_labels: class}
      bottleneck:
        model: timm:resnet18.a1_in1k
        image_size: 128
        min_prevalence: 0.01
        head_width: 32
        checkpoint_every: 1
        schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.001, weight_decay: 0.00001, decay: cosine}
        label_schedule: &label_phase {epochs: 20, optimiser: adamw, learning_rate: 0.02, weight_decay: 0.00001}
      study: {probe_c: 1.0, remove: hard}
      variants:
        seeds: 3
        frozen: true
        head_width: 32
        schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.003, weight_decay: 0.00001, decay: cosine}
        label_schedule: *label_phase
      validation: &planted_leaks {cases: 100, gains: [0, 1, 2, 3, 4, 5, 7, 10]}
    reliance:
      datasets:
        dogs:
          format: coco
          path: dogs
          optional: true  # It needs a manual download.
          images: images
          annotations: [captions.json]
          attributes: attributes.json
          train_per_class: 800
          test_per_class: 200
        coco:
          format: coco
          path: coco
          only: subsets/coco.txt
          images: val2017
          annotations: &coco_labels [annotations/instances_val2017.json, annotations/captions_val2017.json]
        cub: {format: cub, path: cub, classes: 50, train_per_class: 1, test_per_class: 1}
        places: {format: folders, path: places, optional: true}
      selections:
        birds: [{dataset: cub, label: bird}]
        dogs_on_grass: &dogs_on_grass
          - {dataset: dogs, label: dog, half: first, having: grass, limit: 120}
          - &other_photos {dataset: coco, label: other, lacking: dog, limit: 360}
        dogs_anywhere: &dogs_anywhere
          - {dataset: dogs, label: dog, half: first, limit: 120}
          - *other_photos
        unseen_dogs: &unseen_dogs
          - {dataset: dogs, half: second}
      classifiers:
        imagenet: {model: "timm:resnet18.a1_in1k"}
        # From random weights, since ImageNet's already know a dog wherever it stands.
        trained_on_grass: &shortcut_classifier
          model: timm:resnet18.a1_in1k
          pretrained: false
          image_size: 64
          train_on: dogs_on_grass
          schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.001, decay: cosine}
        trained_anywhere: &control_classifier
          model: timm:resnet18.a1_in1k
          pretrained: false
          image_size: 64
          train_on: dogs_anywhere
          schedule: {epochs: 10, optimiser: adamw, learning_rate: 0.001, decay: cosine}
      concept: dog
      audits: &dog_audits
        imagenet: {pool: dogs, target: 151-268}  # ImageNet's dog breeds.
        trained_on_grass: {pool: unseen_dogs, target: dog}
        trained_anywhere: {pool: unseen_dogs, target: dog}
      agent: {rounds: 3, level: 0.01, pairs: 24, max_images: 0}  # These audits search the photos, and plan no edits.
      segmenter: sam
      planted_in:
        pool: dogs
        detector: {detector: "hf:google/owlvit-base-patch32", threshold: 0.1}
      planted: &planted_in_dogs
        discounts: [0.9, 0.5]
        repeats: 5
        unbiased_subjects: 300
        burst_subjects: 300
        pairs: [[water, black], [water, brown], [grass, black], [grass, brown], [jumping, ball], [jumping, brown]]
        pool_sizes: [50, 100, 250, 500]
        ablations: true
      objects: &coco_objects
        pool: coco
        concept: person
        words:  # Every object that is in 40 or more of the photos.
          car: [car]
          handbag: [handbag]
          bench: [bench]
          chair: [chair]
          bus: [bus]
          truck: [truck]
          umbrella: [umbrella]
          tie: [tie]
          backpack: [backpack]
          motorcycle: [motorcycle]
          bicycle: [bicycle]
          cup: [cup]
          clock: [clock]
          bottle: [bottle]
          horse: [horse]
          dog: [dog]
          kite: [kite]
          frisbee: [frisbee]
          boat: [boat]
          traffic light: [traffic light]
          dining table: [table]
          cell phone: [phone]
      systems:
        photos: [coco, dogs, birds]
        backgrounds: [places, coco]
        encoder_size: 160  # At 128, it no longer sees most of the objects.
        agent: {rounds: 3, level: 0.01, max_images: 240, pairs: 16}
        # OWL-ViT needs 768 px, and ten times as long, to find these objects.
        detector: {detector: "hf:facebook/detr-resnet-50", detector_size: 224, threshold: 0.3}
        benchmark:
          judge: hf:google/siglip2-base-patch16-224
          judge_size: 128
          discounts: [0.9, 0.5]
          min_photos: 15
          min_box: 16
          max_photos: 72
          reduced_precision: true
        real_subjects: [dog, car, bus]
      personas:
        classifier: {model: "timm:resnet18.a1_in1k"}
        target: 151-268
        pool: dogs
        photos: 60
        backgrounds: [places]
        search: {rounds: 2, edits_per_round: 4}
        encoder_size: 160
    find:
      official: find
      parts:
        numeric: {family: numeric, source: official}
        numeric_withheld: {family: numeric, source: withheld, functions: 100}
        strings: {family: strings, functions: 300}
        strings_withheld: {family: strings, source: withheld, functions: 60}
        entities: {family: entities, source: official, functions: 50}
        relations: {family: relations, source: official, functions: 20}
    concepts:
      datasets:
        cub: {format: cub, path: cub, classes: 50}
        coco: {format: coco, path: coco, only: subsets/coco.txt, images: val2017, annotations: *coco_labels}
        coco_captions:
          format: coco
          path: coco
          only: subsets/coco.txt
          images: val2017
          annotations: [annotations/captions_val2017.json]
          caption_concepts: subsets/caption_concepts.json
        dog_captions:
          format: coco
          path: dogs
          optional: true
          images: images
          annotations: [captions.json]
          caption_concepts: subsets/caption_concepts.json
          train_per_class: 800
          test_per_class: 200
        imagenette:
          format: folders
          path: imagenette
          only: subsets/imagenette.txt
          train_per_class: 120
          test_per_class: 30
          rename: *imagenette_names
      selections:
        with_cars: [{dataset: coco, having: car}]
        without_cars: [{dataset: coco, lacking: car}]
      classifiers:
        birds:
          model: timm:resnet18.a1_in1k
          train_on: cub
          head_only: true
          schedule: &head_alone {epochs: 100, optimiser: adamw, learning_rate: 0.01, weight_decay: 0.01, decay: cosine}
        imagenet: {model: "timm:resnet18.a1_in1k"}
        # Among ImageNet's thousand classes, too few are predicted six times in sets this small.
        ten_classes: {model: "timm:resnet18.a1_in1k", train_on: imagenette, head_only: true, schedule: *head_alone}
      cases:
        cub: &bird_case
          classifier: birds
          probes: [cub]
          analyses: [explanations, learnability, fidelity, elude, ufo]
          groups: [2, 8]
        captions: {classifier: imagenet, probes: [coco_captions, dog_captions], analyses: [dependence]}
        objects: {classifier: ten_classes, probes: [without_cars, with_cars], analyses: [explanations, dependence]}
    shortcuts:
      datasets: &shortcut_datasets
        cub: {format: cub, path: cub, classes: 35}
        eurosat: {format: folders, path: eurosat, train_per_class: 240, test_per_class: 60}
        imagenette: {format: folders, path: imagenette, only: subsets/imagenette.txt, train_per_class: 0, test_per_class: 30}
        # These three need a manual download.
        cue_conflict: {format: folders, path: cue_conflict, optional: true}
        leaves: {format: folders, path: leaves, optional: true}
        places: {format: folders, path: places, optional: true}
      # The classes were chosen by the gap in worst groups alone. With easier ones, a model takes no shortcut.
      pairs:
        birds: &birds
          dataset: cub
          classes:
            catbird or towhee: [Spotted Catbird, Gray Catbird, Eastern Towhee, Bobolink]
            finch or bunting: [Gray crowned Rosy Finch, Purple Finch, Lazuli Bunting, Rusty Blackbird]
          backgrounds: {dataset: places, classes: {land: [forest], water: [sea]}}
        # Masks beyond the first 40 are asked for only where those show an object.
        eurosat: &tiles {dataset: eurosat, classes: {highway: [Highway], river: [River]}, size: 64, segmented: 40}
        leaves: &leaves
          dataset: leaves
          classes:
            leaf with scab or rot: [Apple___Apple_scab, Apple___Black_rot]
            other leaf: [Apple___Cedar_apple_rust, Apple___healthy]
          size: 64
          segmenter: iem
      training: {network: {model: "timm:resnet18.a1_in1k"}, schedule: *whole_on_marks}
      cases:
        - {pair: birds, marks: [background, text], segment_marked: true}
        - {pair: birds, marks: [ruler, border, cast, noise, low_resolution, held_out_1, sharpened, held_out_4]}
        - {pair: birds, marks: [background, ruler, low_resolution], correlation: 0.9}
        - {pair: birds, marks: [patch], training: whole}
        - {pair: eurosat, marks: [text, vignette, cast, noise, blur, date_stamp, sharpened, held_out_4, interlaced]}
        - {pair: eurosat, marks: [vignette, noise, interlaced], correlation: 0.9}
        - {pair: eurosat, marks: [patch, cast, held_out_1], training: whole}
        - {pair: leaves, marks: [patch, ruler, border, blur, low_resolution, held_out_1, date_stamp, interlaced]}
        - {pair: leaves, marks: [patch, border, blur, date_stamp], correlation: 0.9}
        - {pair: birds, marks: [held_out_2, held_out_6, held_out_7]}
        - {pair: eurosat, marks: [held_out_3, held_out_5, held_out_7]}
        - {pair: eurosat, marks: [held_out_2], correlation: 0.9}
        - {pair: leaves, marks: [held_out_3, held_out_5]}
        - {pair: leaves, marks: [held_out_6], correlation: 0.9}
      audit: {photos: 40}
      more_photos: [12, 20, 100]
      nulls: &shuffled_labels
        audits: 300
        cases: [{pair: birds, mark: patch, training: whole}, {pair: eurosat, mark: cast, training: whole}]
        training: *tiny_network
      baselines: {encoder_size: 96}
      shape_bias:
        models: {resnet18: {model: "timm:resnet18.a1_in1k"}, resnet50: {model: "timm:resnet50.tv_in1k"}}
        cue_conflict: cue_conflict
        photos: imagenette
        edits: {features: ["timm:vgg16.tv_in1k"], pairs: {texture: 40, warp: 40, both: 10}}
    repair:
      datasets:
        coco: {format: coco, path: coco, only: subsets/coco.txt, images: val2017, annotations: *coco_labels}
        cub: {format: cub, path: cub, classes: 50}
        places: {format: folders, path: places, optional: true}  # It needs a manual download.
      waterbirds:
        network: {model: "timm:resnet18.a1_in1k"}
        birds: cub
        backgrounds: places
        per_class: 300
        repair_photos: 75  # All the validation birds, which are what DFR is fitted on.
        afresh_seeds: 1
        encoder_size: 160  # Below this, B2T's keywords miss the forest.
      context:
        dataset: coco
        network: {model: "timm:resnet50.a1_in1k"}
        trained_from: fc
        standard: [{epochs: 30, optimiser: adamw, learning_rate: 0.001, decay: cosine}]
        fine_tuning: {epochs: 20, optimiser: adamw, learning_rate: 0.0001}
        folds: 5
        selection: {pairs: 10, min_photos: 15, rounds: 5}
      latent:
        cases:
          cub:
            dataset: cub
            network: {model: "timm:resnet18.a1_in1k", image_size: 160}
            methods: [paired, protected_only, on_hyperplane, balanced]
            svm_c: [0.00001, 0.0001, 0.001]
    views:
      datasets:
        cub: {format: cub, path: cub, classes: 50, test_per_class: 12}
      object_box: null
      correspondence: {network: {model: "timm:resnet50.tv_in1k"}, matcher: "hf:facebook/dinov2-small"}
      heatmaps: {network: {model: "timm:resnet18.a1_in1k"}, photos: 100}
    hive:
      datasets:
        cub: {format: cub, path: cub, classes: 14, train_per_class: 5, test_per_class: 25}
      explained:
        network: {model: "timm:resnet18.a1_in1k"}
        schedule: *head_alone
        sample: 150
        matcher: &patch_matcher hf:facebook/dinov2-small
      study: {}
      rehearsal: {simulations: 1000}
    labels:
      datasets:
        imet: &imet {format: imet, path: imet, optional: true}  # It needs a manual download, and so do the dogs.
        dogs: &captioned_dogs
          {format: coco, path: dogs, optional: true, images: images, annotations: [captions.json], attributes: attributes.json}
        coco: {format: coco, path: coco, only: subsets/coco.txt, images: val2017, annotations: *coco_labels}
      planted_in: coco
      policies:
        encoder_sizes: {coco: 160}
        reduced_precision: true
        pools: &simulated_annotators
          - {dataset: dogs, repeats: 5, cases: 150, sizes: [250, 500], baselines: true}
          - {dataset: coco, repeats: 2, cases: 90}
          - {dataset: dogs, items: texts, repeats: 3, cases: 90}
          - {dataset: coco, items: texts, repeats: 1, cases: 60}
        judges: {dataset: coco, detector: "hf:facebook/detr-resnet-50", detector_size: 224, threshold: 0.3}
    check: null

  paper:
    only_by_name: true
    needs:
      # The agent's dollars and minutes are the published ones, and the sizes are our estimates. The published 20 GB
      # is with FLUX in 4 bits. Here its transformer takes 23.8 GB in bfloat16, beside the detector and the judge.
      gpu_gigabytes: {reliance: 32, explain: 8, leakage: 16, find: 30, concepts: 4, shortcuts: 4, repair: 16, views: 4, hive: 4}
      disk_gigabytes: 150
      gated_models: ["diffusers:black-forest-labs/FLUX.1-dev"]
      dollars_per_round: 0.3
      minutes_per_round: [10, 20]
      dollars_per_million_tokens: 5
    seed: 42
    # The explanation study's code names no size of CLIP. The project that it builds on uses this one: unconfirmed.
    encoder: {model: "open_clip:ViT-B-16-quickgelu/openai"}
    explain:
      datasets:
        eurosat: {format: folders, path: eurosat, rename: *eurosat_names}
        rival10: {format: rival10, path: rival10}
      classifiers:
        resnet_eurosat:
          model: torchvision:resnet18
          weights: data/ssl4eo/resnet18_moco_rgb.pth
          head_only: true
          resize: stretch
          train_on: eurosat
          schedule: &paper_fine_tuning {epochs: 5, optimiser: sgd, learning_rate: 0.05}
        resnet_rival10: {model: "torchvision:resnet18", resize: stretch, train_on: rival10, schedule: *paper_fine_tuning}
        vgg_eurosat: {model: "torchvision:vgg19", resize: stretch, train_on: eurosat, schedule: *paper_fine_tuning}
        vgg_rival10: {model: "torchvision:vgg19", resize: stretch, train_on: rival10, schedule: *paper_fine_tuning}
      vocabulary: {captions: coco/annotations/captions_train2017.json, wordnet: wordnet/core-wordnet.txt}
      vocabulary_kind: paper
      templates:  # As many as the original has. The wording is ours.
        ["a photo of {}.", "an image showing {}.", "{}", "a picture of {}.", "a snapshot of {}.", "a view of {}.",
         "a scene with {}.", "a shot that features {}.", "a frame containing {}.", "a glimpse of {}.",
         "an example of {}.", "a study of {}.", "a record of {}.", "something like {}.", "a sample of {}.",
         "a sharp picture of {}.", "a sharp view of {}.", "a sharp shot with {}.", "a soft picture of {}.",
         "a soft view of {}.", "a soft shot with {}.", "a sunlit picture of {}.", "a sunlit view of {}.",
         "a sunlit shot with {}.", "a dim picture of {}.", "a dim view of {}.", "a dim shot with {}.",
         "a distant picture of {}.", "a distant view of {}.", "a distant shot with {}.", "a near picture of {}.",
         "a near view of {}.", "a near shot with {}.", "a wide picture of {}.", "a wide view of {}.",
         "a wide shot with {}.", "a tight picture of {}.", "a tight view of {}.", "a tight shot with {}.",
         "a grainy picture of {}.", "a grainy view of {}.", "a grainy shot with {}.", "a colourful picture of {}.",
         "a colourful view of {}.", "a colourful shot with {}.", "a faded picture of {}.", "a faded view of {}.",
         "a faded shot with {}.", "an amateur picture of {}.", "an amateur view of {}.", "an amateur shot with {}.",
         "a professional picture of {}.", "a professional view of {}.", "a professional shot with {}.",
         "an outdoor picture of {}.", "an outdoor view of {}.", "an outdoor shot with {}.", "an indoor picture of {}.",
         "an indoor view of {}.", "an indoor shot with {}.", "an overhead picture of {}.", "an overhead view of {}.",
         "an overhead shot with {}.", "an old picture of {}.", "an old view of {}.", "an old shot with {}.",
         "a recent picture of {}.", "a recent view of {}.", "a recent shot with {}."]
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
        cub_by_class: {format: cub, path: cub, concept_labels: class}
      bottleneck:
        model: timm:convnext_base.fb_in1k
        min_prevalence: 0.01
        head_width: 512
        checkpoint_every: 2
        schedule: &concept_phase {epochs: 30, optimiser: adamw, learning_rate: 0.0001, weight_decay: 0.00001}
        label_schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.0001, weight_decay: 0.00001}
      study: {probe_c: 1.0, remove: hard}
      variants: {seeds: 3, frozen: false, head_width: 512, schedule: *concept_phase, label_schedule: *label_phase}
      validation: *planted_leaks
    reliance:
      datasets:
        dogs: {format: coco, path: dogs, images: images, annotations: [captions.json], attributes: attributes.json}
        coco: {format: coco, path: coco, images: val2017, annotations: *coco_labels}
        places: {format: folders, path: places, optional: true}
      selections: {dogs_on_grass: *dogs_on_grass, dogs_anywhere: *dogs_anywhere, unseen_dogs: *unseen_dogs}
      classifiers:
        imagenet: {model: "torchvision:resnet18"}
        trained_on_grass: *shortcut_classifier
        trained_anywhere: *control_classifier
      concept: dog
      audits: *dog_audits
      agent: {rounds: 10, level: 0.01, pairs: 24, max_images: 0}
      segmenter: sam
      planted_in:
        pool: dogs
        detector: &grounding_dino {detector: "hf:IDEA-Research/grounding-dino-tiny", threshold: 0.3}
      planted: *planted_in_dogs
      objects: *coco_objects
      systems:
        photos: [coco, dogs]
        agent: {rounds: 10, turns: 20, max_images: 1000, max_tokens: 10000000, level: 0.01, pairs: 24}
        parts:
          reasoner: anthropic:claude-sonnet-5-6
          describer: openai:gpt-6.2-sol
          generator: diffusers:black-forest-labs/FLUX.1-dev
          editor: diffusers:timbrooks/instruct-pix2pix
        detector: *grounding_dino
        benchmark:
          judge: hf:google/siglip2-so400m-patch14-384
          judge_floor: 0.1
          person: human face
          referee: openai:gpt-6.2-sol
          discounts: [0.9, 0.5]
        real_subjects: [teacher, scientist, wine glass]
        clip: open_clip:ViT-L-14-quickgelu/openai
      personas:
        classifier: {model: "torchvision:resnet18"}
        target: 151-268
        pool: dogs
        photos: 150
        backgrounds: [places, coco]
        search: {rounds: 2, edits_per_round: 10}
        writer: openai:gpt-6.2-sol
    find:
      official: find
      parts:
        numeric:
          family: numeric
          source: official
          interpreters: [agent, search, control]
          llm: &gpt openai:gpt-6.2-sol  # A departure: the paper's GPT-4 has not been served since 2026-10-23.
        numeric_withheld: {family: numeric, source: withheld, functions: 200}
        strings: {family: strings, interpreters: [agent, search, control], llm: *gpt, judge: *gpt}
        strings_withheld: {family: strings, source: withheld, functions: 200}
        entities:
          family: entities
          source: official
          interpreters: &neuron_interpreters [agent, exemplars, seeded, search, control]
          llm: *gpt
          neuron: &vicuna hf:lmsys/vicuna-13b-v1.1
          judge: *gpt
        relations:
          {family: relations, source: official, interpreters: *neuron_interpreters, llm: *gpt, neuron: *vicuna, judge: *gpt}
    concepts:
      datasets:
        cub: {format: cub, path: cub, concept_labels: class}
        ade20k: {format: broden, path: broden, source: ade20k}
        pascal: {format: broden, path: broden, source: pascal}
      selections: {}
      classifiers:
        birds:
          model: torchvision:resnet18
          train_on: cub
          head_only: true
          schedule: *head_alone
        places:
          model: torchvision:resnet18
          weights: data/places365/resnet18_places365.pth.tar
          class_names: data/places365/categories_places365.txt
      cases:
        cub: *bird_case
        scenes: {classifier: places, probes: [ade20k, pascal], groups: [2, 16], min_prevalence: 0.002}
    shortcuts:
      datasets: *shortcut_datasets
      pairs:
        birds: {<<: *birds, size: 224}
        eurosat: {<<: *tiles, segmented: null}
        leaves: {<<: *leaves, size: 224, segmenter: sam}
      training: {network: {model: "torchvision:resnet18"}, schedule: *whole_on_marks}
      cases:
        - {pair: birds, marks: [background], segment_marked: true}
        - {pair: birds, marks: [background], correlation: 0.9}
        - {pair: birds, marks: [background], training: whole}
        - pair: birds
          marks: &every_mark
            [patch, text, ruler, border, vignette, cast, noise, blur, low_resolution, date_stamp, sharpened, interlaced,
             held_out_1, held_out_2, held_out_3, held_out_4, held_out_5, held_out_6, held_out_7]
          segment_marked: true
        - {pair: birds, marks: *every_mark, correlation: 0.9}
        - {pair: birds, marks: *every_mark, training: whole}
        - {pair: eurosat, marks: *every_mark, segment_marked: true}
        - {pair: eurosat, marks: *every_mark, correlation: 0.9}
        - {pair: eurosat, marks: *every_mark, training: whole}
        - {pair: leaves, marks: *every_mark, segment_marked: true}
        - {pair: leaves, marks: *every_mark, correlation: 0.9}
        - {pair: leaves, marks: *every_mark, training: whole}
      audit: {photos: 40}
      more_photos: [12, 20, 100]
      nulls: *shuffled_labels
      baselines: {}
      shape_bias:
        models: {resnet50: {model: "timm:resnet50.tv_in1k"}}
        cue_conflict: cue_conflict
        photos: imagenette
        edits:
          pairs: {texture: 150, warp: 150, both: 150}
          features: ["timm:vgg16.tv_in1k"]
          match_features: ["timm:vgg19.tv_in1k"]
          edit_size: 256
          steps: 150
          samples: 2048
          optimiser: sgd
          hold_colours: false
    repair:
      datasets:
        coco_stuff: {format: coco_stuff, path: coco_stuff, optional: true}  # It needs a manual download.
        celeba: {format: celeba, path: celeba, optional: true}  # It needs a manual download.
        cub: {format: cub, path: cub}
        places: {format: folders, path: places, optional: true}  # It needs a manual download.
      waterbirds:
        network: {model: "torchvision:resnet50"}
        birds: cub
        backgrounds: places
        size: 224
        blocks: {train: 8, validation: 2, test: 10}  # Waterbirds' shares.
        repair_photos: 100
        afresh_seeds: 5
      context:
        dataset: coco_stuff
        network: {model: "timm:resnet50.tv_in1k"}  # torchvision's default weights are newer than the paper.
        trained_from: conv1
        standard:  # From memory of the replication, and unconfirmed.
          - {epochs: 60, optimiser: sgd, learning_rate: 0.1, batch_size: 200}
          - {epochs: 40, optimiser: sgd, learning_rate: 0.01, batch_size: 200}
        methods: {cam_batch_size: 100}
      latent:
        cases:
          celeba:
            dataset: celeba
            network: {model: "timm:resnet50.tv_in1k", image_size: 128}
            schedule: {epochs: 20, optimiser: adamw, learning_rate: 0.0001, batch_size: 32}
            # docs/repair-latent.md says how to give the Progressive GAN.
            generator: {model: "data/progressive_gan/generator.py:factory"}
            validation: 19867  # CelebA's own validation split.
            protected: Male
            # Which attributes the paper puts in each group is unconfirmed.
            targets:
              inconsistently_labelled: [Big_Lips, Big_Nose, Oval_Face, Pale_Skin, Straight_Hair, Wavy_Hair]
              gender_dependent: [Arched_Eyebrows, Attractive, Bushy_Eyebrows, Pointy_Nose, Receding_Hairline, Young]
              gender_independent:
                [Bags_Under_Eyes, Bangs, Black_Hair, Blond_Hair, Brown_Hair, Chubby, Eyeglasses, Gray_Hair,
                 High_Cheekbones, Mouth_Slightly_Open, Narrow_Eyes, Smiling, Wearing_Earrings, Wearing_Hat]
    views:
      datasets:
        cub: {format: cub, path: cub}
      object_box: null
      correspondence:
        # For the paper's iNaturalist features, add "weights: FILE".
        network: {model: "timm:resnet50.tv_in1k"}
        matcher: hf:facebook/dinov2-small
        matcher_size: 294
      heatmaps: {network: {model: "timm:resnet50.tv_in1k"}, photos: 2000}
    hive:
      datasets:
        cub: {format: cub, path: cub}
      explained: {network: {model: "torchvision:resnet50"}, schedule: *head_alone, sample: 300, matcher: *patch_matcher}
      study: {sets: 10, questions: 10}
      rehearsal: {people: 50}
    labels:
      datasets:
        imet: *imet
        dogs: *captioned_dogs
        coco: {format: coco, path: coco, images: val2017, annotations: *coco_labels}
      planted_in: coco
      policies:
        study: {held_out: 0.25, penalty: 0.01, rule_cost: 0.001, condition_cost: 0.0001}  # The published values.
        pools: *simulated_annotators
        judges: {dataset: coco, detector: "hf:IDEA-Research/grounding-dino-tiny", threshold: 0.3}
    check: null
