# Every selector under one SVM, on images or on a table.
trials: 168
image_size: 64  # 4,096 coefficients, which the slower selectors can manage
refit_seeds: 2

parameters:
  extractor: wavelet
  wavelet: haar
  level: 3
  scaler: standard
  k: {low: 4, high: 512, log: true}
  alpha: {low: 1.0e-20, high: 0.5, log: true}
  ga_population: 20
  ga_generations: 10
  ga_crossover: 0.7
  ga_mutation: 0.3
  ga_fitness: [ridge, neighbours]
  model: svm
  svm_c: [1, 10]

arms:
  bonferroni: {selector: bonferroni}
  fdr: {selector: fdr}
  top_k: {selector: top_k}
  mutual_information: {selector: mutual_information}
  mrmr: {selector: mrmr}
  relieff: {selector: relieff}
  extra_trees: {selector: extra_trees}
  l1: {selector: l1, l1_c: {low: 0.002, high: 0.1, log: true}}
  rfe: {selector: rfe}
  forward: {selector: forward}
  boruta: {selector: boruta}
  ga: {selector: ga}
  seeded_ga: {selector: seeded_ga}
  random: {selector: random_k}
