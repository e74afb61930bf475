name: chexnet
title: Transfer learning from CheXNet
source: Li et al., Knowledge-Based Systems, doi:10.1016/j.knosys.2021.106849
public_data: [covid-ct]
protocol: {kind: fixed-split, repeats: 5}

methods:
  densenet121-chestxray14:
    title: DenseNet-121 from ChestX-ray14
    model: chexnet
    settings: {backbone: densenet121.tv_in1k, weights: chestxray14}
    default_on: [real]
  densenet121-imagenet:
    title: DenseNet-121 from ImageNet
    model: chexnet
    settings: {backbone: densenet121.tv_in1k, weights: imagenet}
    default_on: [real]
  densenet121-scratch:
    title: DenseNet-121 from scratch
    model: chexnet
    settings: {backbone: densenet121.tv_in1k, weights: none}
  resnet34-scratch:
    title: ResNet-34 from scratch
    model: chexnet
    settings: {backbone: resnet34.tv_in1k, weights: none}
    default_on: [phantom]
  resnet34-imagenet:
    title: ResNet-34 from ImageNet
    model: chexnet
    settings: {backbone: resnet34.tv_in1k, weights: imagenet}
    default_on: []
  resnet50-imagenet:
    title: ResNet-50 from ImageNet
    model: chexnet
    settings: {backbone: resnet50.tv_in1k, weights: imagenet}
    default_on: []
  resnet101-imagenet:
    title: ResNet-101 from ImageNet
    model: chexnet
    settings: {backbone: resnet101.tv_in1k, weights: imagenet}
    default_on: []
  resnest50-imagenet:
    title: ResNeSt-50 from ImageNet
    model: chexnet
    settings: {backbone: resnest50d.in1k, weights: imagenet}
    default_on: []
  resnet50-scratch:
    title: ResNet-50 from scratch
    model: chexnet
    settings: {backbone: resnet50.tv_in1k, weights: none}
    default_on: []
  resnet101-scratch:
    title: ResNet-101 from scratch
    model: chexnet
    settings: {backbone: resnet101.tv_in1k, weights: none}
    default_on: []
  resnest50-scratch:
    title: ResNeSt-50 from scratch
    model: chexnet
    settings: {backbone: resnest50d.in1k, weights: none}
    default_on: []
  svm:
    title: SVM on pixels
    model: svm
    default_on: []
  random-forest:
    title: Random forest on pixels
    model: random-forest
    default_on: []
  lung-probe:
    title: Lung probe (covbench's own)
    model: lung-probe
    default_on: [real]

budgets:
  # A tenth of the paper's steps is too few for its SGD, so the short budgets use Adam.
  quick:
    protocol: {repeats: 3}
    settings:
      chexnet: {steps: 300, optimiser: adamw, learning_rate: 0.0001}
      # Statistics that were never pretrained are not worth freezing.
      densenet121-scratch: &scratch {learning_rate: 0.001, freeze_norms_at: 1}
      resnet34-scratch: *scratch
      resnet50-scratch: *scratch
      resnet101-scratch: *scratch
      resnest50-scratch: *scratch
  smoke:
    protocol: {repeats: 1}
    settings:
      chexnet: {pixels: 64, steps: 100, optimiser: adamw, learning_rate: 0.0001}
      lung-probe: {pixels: 64}
      densenet121-scratch: *scratch
      resnet34-scratch: *scratch
      resnet50-scratch: *scratch
      resnet101-scratch: *scratch
      resnest50-scratch: *scratch

phantom:
  quick:
    settings:
      chexnet: {pixels: 64, steps: 160}
  smoke:
    settings:
      # These only show that the architecture runs offline; nothing is claimed of their scores.
      resnet50-scratch: &brief {steps: 10}
      resnet101-scratch: *brief
      resnest50-scratch: *brief

paper:
  datasets: [covid-ct]
  figures:
    - source: Table 2, as the abstract quotes it
      note: >-
        The authors' code chooses the epoch on the test set, and its F1 takes non-COVID as the
        positive class. covbench does neither.
      methods:
        densenet121-chestxray14: {accuracy: 0.87, f1: 0.86}
  claims:
    - text: Chest X-ray weights beat ImageNet's
      source: Table 2
      metrics: [accuracy]
      method: densenet121-chestxray14
      rivals: [densenet121-imagenet]
    - text: It is more accurate than the other models
      source: Table 2
      metrics: [accuracy]
      method: densenet121-chestxray14
      rivals: [resnet34-imagenet, resnet50-imagenet, resnet101-imagenet, resnest50-imagenet, svm, random-forest]
    - text: It has the best F1 score
      source: Table 2
      metrics: [f1]
      method: densenet121-chestxray14
      rivals: [densenet121-imagenet, resnet34-imagenet, resnet50-imagenet, resnet101-imagenet, resnest50-imagenet, svm, random-forest]
