# Radiomics against deep learning, as learning curves. docs/papers.md has the readings.
trials: 103
image_size: 256
train_sizes: [24, 48, 100, 248, 500, 1000, 2000, 4000]
trial_hours: 24

arms:
  radiomics_svm:
    region: lungs
    extractor: radiomics
    scaler: standard
    selector: top_k
    k: {low: 1, high: 102}
    model: svm
    svm_c: 1
  radiomics_decision_tree: &classical
    region: lungs
    extractor: radiomics
    scaler: standard
    selector: top_k
    k: {low: 1, high: 102}
    model: decision_tree
  radiomics_gradient_boosting: {<<: *classical, model: gradient_boosting}
  radiomics_random_forest: {<<: *classical, model: random_forest}
  radiomics_mlp:
    <<: *classical
    model: mlp
    dense1: 64
    dense2: 32
    dropout: 0.2
    learning_rate: 1.0e-3
    batch_size: 32
    epochs: 100
    keep_epoch: best

  inceptionv3: &fine_tuned
    model: transfer
    backbone: inceptionv3
    fine_tune: all
    augment: shear_zoom_flip
    head: batch_norm
    dense1: 256
    dropout: 0.5
    learning_rate: 1.0e-4
    batch_size: 16
    epochs: 100
    keep_epoch: best
  efficientnetv2l: {<<: *fine_tuned, backbone: efficientnetv2l}
  convnextxlarge: {<<: *fine_tuned, backbone: convnextxlarge}

without_gpu:
  trials: 31
  arms:
    inceptionv3: null
    efficientnetv2l: null
    convnextxlarge: null
    resnet18:
      <<: *fine_tuned
      backbone: hf://timm/resnet18.a1_in1k
      input_size: 128
      learning_rate: 3.0e-4
      epochs: 6
