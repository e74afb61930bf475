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

paper:
  figures:
    - source: Tables V, VI and VII
      note: On 640 private images, split by slice.
      methods:
        stochastic-pooling: {sensitivity: 0.9444, specificity: 0.9363, precision: 0.937, accuracy: 0.9403, f1: 0.9406, mcc: 0.8808, fmi: 0.9406}
        max-pooling: {sensitivity: 0.9409, specificity: 0.9372, precision: 0.9375, accuracy: 0.9391, f1: 0.9392, mcc: 0.8782, fmi: 0.9392}
        average-pooling: {sensitivity: 0.9269, specificity: 0.9394, precision: 0.9387, accuracy: 0.9331, f1: 0.9327, mcc: 0.8664, fmi: 0.9327}
        l2-pooling: {sensitivity: 0.9253, specificity: 0.9372, precision: 0.9365, accuracy: 0.9313, f1: 0.9308, mcc: 0.8627, fmi: 0.9309}
        no-augmentation: {sensitivity: 0.9206, specificity: 0.9159, precision: 0.9165, accuracy: 0.9183, f1: 0.9185, mcc: 0.8367, fmi: 0.9185}
        rbfnn: {sensitivity: 0.6708, specificity: 0.7448, precision: 0.7252, accuracy: 0.7078, f1: 0.6964, mcc: 0.4174, fmi: 0.6964}
        k-elm: {sensitivity: 0.5729, specificity: 0.6146, precision: 0.5983, accuracy: 0.5938, f1: 0.5846, mcc: 0.1881, fmi: 0.5846}
        elm-ba: {sensitivity: 0.5708, specificity: 0.724, precision: 0.6748, accuracy: 0.6474, f1: 0.6175, mcc: 0.299, fmi: 0.6176}
        googlenet-imagenet: {sensitivity: 0.7688, specificity: 0.8396, precision: 0.8284, accuracy: 0.8042, f1: 0.7965, mcc: 0.611, fmi: 0.7965}
        resnet18-imagenet: {sensitivity: 0.7896, specificity: 0.8948, precision: 0.883, accuracy: 0.8422, f1: 0.8331, mcc: 0.6889, fmi: 0.8332}
  claims:
    - text: Stochastic pooling beats max, average and L2 pooling
      source: Table V
      metrics: [accuracy, sensitivity, f1, mcc, fmi]
      method: stochastic-pooling
      rivals: [max-pooling, average-pooling, l2-pooling]
    - text: DA-14 helps on all seven measures
      source: Table VI
      metrics: [accuracy, sensitivity, specificity, precision, f1, mcc, fmi]
      method: stochastic-pooling
      rivals: [no-augmentation]
    - text: The 7-layer CNN beats five earlier methods
      source: Table VII
      metrics: [accuracy]
      method: stochastic-pooling
      rivals: [rbfnn, k-elm, elm-ba, googlenet-imagenet, resnet18-imagenet]
