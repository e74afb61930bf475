name: seven-layer
title: Seven-layer CNN with stochastic pooling
source: Zhang et al., IEEE Sensors Journal, doi:10.1109/JSEN.2020.3025855
public_data: [covid-ct]
protocol: {kind: cross-validation, repeats: 10, folds: 10}

methods:
  stochastic-pooling:
    title: 7-layer CNN, stochastic pooling
    model: seven-layer
    settings: {pooling: stochastic}
  max-pooling:
    title: 7-layer CNN, max pooling
    model: seven-layer
    settings: {pooling: max}
  average-pooling:
    title: 7-layer CNN, average pooling
    model: seven-layer
    settings: {pooling: average}
    default_on: []
  l2-pooling:
    title: 7-layer CNN, L2 pooling
    model: seven-layer
    settings: {pooling: l2}
    default_on: []
  no-augmentation:
    title: 7-layer CNN, stochastic pooling, without DA-14
    model: seven-layer
    settings: {pooling: stochastic, augment: false}
    default_on: []
  rbfnn:
    title: RBFNN on wavelet entropies
    model: rbfnn
    default_on: []
  k-elm:
    title: K-ELM on wavelet entropies
    model: k-elm
    default_on: []
  elm-ba:
    title: ELM-BA on wavelet entropies
    model: elm-ba
    default_on: []
  googlenet-imagenet:
    title: GoogLeNet from ImageNet
    model: seven-layer-backbone
    settings: {backbone: googlenet, weights: imagenet}
    default_on: []
  resnet18-imagenet:
    title: ResNet-18 from ImageNet
    model: seven-layer-backbone
    settings: {backbone: resnet18.tv_in1k, weights: imagenet}
    default_on: []
  googlenet-scratch:
    title: GoogLeNet from scratch
    model: seven-layer-backbone
    settings: {backbone: googlenet, weights: none}
    default_on: []
  resnet18-scratch:
    title: ResNet-18 from scratch
    model: seven-layer-backbone
    settings: {backbone: resnet18.tv_in1k, weights: none}
    default_on: []

settings:
  # The paper cuts 150/1024 from each side. On slices framed to the chest, that cuts off the rim
  # of the lungs, where COVID-19 shows first.
  seven-layer: {crop: 0}
  # The paper gives no recipe for these. Ours is the 7-layer CNN's, with a rate for fine-tuning.
  seven-layer-backbone:
    crop: 0
    optimiser: adam
    learning_rate: 0.0001
    schedule: cosine
    weight_decay: 0
    freeze_norms_at: 1
  googlenet-scratch: &scratch {learning_rate: 0.001}
  resnet18-scratch: *scratch

budgets:
  quick:
    settings:
      seven-layer: {pixels: 64, width: 8, steps: 300, learning_rate: 0.003}
      seven-layer-backbone: {pixels: 64, steps: 300}
  smoke:
    protocol: {repeats: 1, folds: 3}
    settings:
      seven-layer: &small {pixels: 32, width: 8, steps: 100, learning_rate: 0.004}
      seven-layer-backbone: &small-backbone {pixels: 32, steps: 100}

phantom:
  quick:
    settings:
      seven-layer: *small
      seven-layer-backbone: *small-backbone
  smoke:
    settings:
      # These only show that the architecture runs offline; nothing is claimed of their scores.
      googlenet-scratch: &brief {steps: 10}
      resnet18-scratch: *brief
