# Bonferroni's alpha against a fixed k against a genetic algorithm, on Haar coefficients.
trials: 200
image_size: 128
refit_seeds: 3
margin: 0.02
size_controls: {arm: ga, equal_k: [8, 16, 32, 64, 128, 256, 1024]}

# Every arm shares these.
parameters:
  extractor: wavelet
  wavelet: haar
  level: {low: 1, high: 4}
  scaler: standard
  model: [dense, cnn]
  dense1: [32, 64, 128, 256]
  dense2: [16, 32, 64, 128]
  dropout: {low: 0, high: 0.5}
  learning_rate: {low: 1.0e-4, high: 3.0e-3, log: true}
  batch_size: [32, 64, 128]
  epochs: 15

arms:
  bonferroni:
    selector: bonferroni
    alpha: {low: 1.0e-30, high: 0.05, log: true}
  top_k:
    selector: top_k
    k: {low: 8, high: 16384, log: true}
  ga:
    selector: ga
    k: {low: 8, high: 4096, log: true}
    ga_population: {low: 10, high: 40}
    ga_generations: {low: 5, high: 20}
    ga_crossover: {low: 0.5, high: 0.9}
    ga_mutation: {low: 0.1, high: 0.5}
