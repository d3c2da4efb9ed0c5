# Table II of the WTBAN-CNN-TL paper, improved and as published. docs/papers.md has the readings.
trials: 124
image_size: 224
refit_seeds: 3
two_class: [Normal, Lung_Opacity]
trial_hours: 12

tables:
  table_2:
    title: "Table II: the arms on all classes and on two."
    columns: [train_accuracy, test_accuracy, epochs, features_s, select_s, train_s]

parameters:
  extractor: wavelet
  wavelet: haar
  level: 2
  scaler: standard
  selector: top_k
  k: 25088  # half, as the paper keeps
  model: cnn
  backbone: vgg19
  dense1: [64, 128, 256]
  dense2: [32, 64, 128]
  dropout: {low: 0, high: 0.5}
  learning_rate: {low: 1.0e-4, high: 3.0e-3, log: true}
  batch_size: 32
  epochs: 20
  ga_population: 20
  ga_generations: 10
  ga_crossover: 0.7
  ga_mutation: 0.3

arms:
  wtban_cnn:
    k: [4096, 12544, 25088]
  wtban_cnn_tl:  # few selections and many heads, since each selection is embedded once
    k: [12544, 25088, 37632]
    layout: reconstructed
    model: transfer
  ga_cnn:
    selector: ga
    k: [4096, 12544, 25088]
  wtban_cnn_tl_tuned:
    layout: reconstructed
    model: transfer
    fine_tune: 2
    schedule: cosine
    dense1: 256
    dense2: 64
    dropout: 0.2
    learning_rate: 1.0e-4
    batch_size: 16
    epochs: 20

  wtban_cnn_as_published: &published
    extractor: eight_bands
    k: 16384
    dense1: 128
    dense2: 64
    dropout: 0.2
    learning_rate: 1.0e-3
  wtban_cnn_tl_as_published:
    <<: *published
    layout: packed
    model: transfer
    epochs: 10
  ga_cnn_as_published:
    <<: *published
    selector: ga
    ga_operators: plain
    ga_fitness: cnn
    ga_fitness_epochs: 3
    ga_population: 20
    ga_generations: 10
    epochs: 10

without_gpu:
  trials: 34
  refit_seeds: 1
  parameters:
    backbone: hf://timm/resnet18.a1_in1k
  arms:
    wtban_cnn: {k: [4096, 12544]}
    wtban_cnn_tl: {k: 25088}
    ga_cnn: {k: 4096}
    wtban_cnn_tl_tuned: {learning_rate: 4.0e-4, epochs: 3}
    ga_cnn_as_published: {ga_population: 6, ga_generations: 3, ga_fitness_epochs: 1}
