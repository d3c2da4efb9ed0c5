# Multiresolution texture with an ELM, against deep learning. docs/papers.md has the readings.
trials: 51
image_size: 256
outer_folds: 10
refit_seeds: 3

tables:
  table_1:
    title: "Table 1: the three transforms."
    arms: &transforms [wavelet_elm, contourlet_elm, shearlet_elm]
    columns: &scores [test_accuracy, sensitivity, specificity, precision]
  table_2:
    title: "Table 2: their confusion matrices, over all test folds."
    arms: *transforms
    confusion: true
  table_3:
    title: "Table 3: the comparison with deep learning."
    arms: [shearlet_elm, wavelet_elm, contourlet_elm, deep_svm, deep_fine_tuned, border_only]
    columns: *scores

parameters:
  model: elm
  elm_neurons: [250, 1000]
  elm_c: [0.1, 1, 10, 100]
  elm_activation: [sigmoid, relu]

arms:
  wavelet_elm: {extractor: wavelet_energy, wavelet: db1, level: 4, scaler: standard}
  contourlet_elm: {extractor: contourlet_energy, scaler: standard}
  shearlet_elm: {extractor: shearlet_energy, bands: 49, scaler: standard}
  deep_svm:
    extractor: deep
    backbone: resnet50
    input_size: 224
    scaler: standard
    model: svm
    svm_c: [1, 10, 100]
  deep_fine_tuned:
    model: transfer
    backbone: resnet50
    input_size: 224
    fine_tune: all
    augment: rotate_shift_flip
    schedule: cosine
    dense1: 128
    dropout: 0.2
    learning_rate: 1.0e-4
    batch_size: 16
    epochs: 10

without_gpu:
  trials: 25
  refit_seeds: 1
  arms:
    deep_svm: {backbone: "hf://timm/resnet50.a1_in1k"}
    deep_fine_tuned:
      backbone: hf://timm/resnet18.a1_in1k
      input_size: 96
      learning_rate: 5.0e-4
      epochs: 2
