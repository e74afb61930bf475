name: head-to-head
title: The three classifiers head to head
public_data: [sars-cov-2-ct, covid-ct]
a_distance: true
protocol: {kind: head-to-head, repeats: 3, folds: 4}

methods:
  stochastic-pooling:
    title: 7-layer CNN, stochastic pooling
    model: seven-layer
    settings: {pooling: stochastic}
  sepnorm-contrastive:
    title: COVID-Net, per-site norms and contrastive loss
    model: multisite
    settings: {separate: norms}
  densenet121-chestxray14:
    title: DenseNet-121 from ChestX-ray14
    model: chexnet
    settings: {backbone: densenet121.tv_in1k, weights: chestxray14}
    default_on: [real]
  densenet121-imagenet:
    title: DenseNet-121 from ImageNet
    model: chexnet
    settings: {backbone: densenet121.tv_in1k, weights: imagenet}
    default_on: []
  probe-imagenet:
    title: Linear probe on DenseNet-121 from ImageNet
    model: linear-probe
    settings: {backbone: densenet121.tv_in1k, weights: imagenet}
    default_on: [real]
  # The phantom uses no pretrained weights. These two run the same code without any.
  resnet10-scratch:
    title: ResNet-10 from scratch
    model: chexnet
    settings: {backbone: resnet10t, weights: none}
    default_on: [phantom]
  probe-random:
    title: Linear probe on an untrained ResNet-10
    model: linear-probe
    settings: {backbone: resnet10t, weights: none}
    default_on: [phantom]
  lung-probe:
    title: Lung probe (covbench's own)
    model: lung-probe
    default_on: [real]

settings:
  seven-layer: {crop: 0}
  # What carried best to another site in validation: no framing, and too few pixels for sharpness.
  lung-probe: {backbones: [densenet121.tv_in1k], views: [lungs], pixels: 112}

# Each method keeps the short recipes of its own suite, except that DenseNet-121 has fewer pixels.
budgets:
  quick:
    protocol: {repeats: 1}
    settings:
      seven-layer: {pixels: 64, width: 8, steps: 300, learning_rate: 0.003}
      multisite: {pixels: 48, width: 8, batch_size: 32, steps: 500, learning_rate: 0.002}
      chexnet: {pixels: 128, steps: 300, optimiser: adamw, learning_rate: 0.0001}
      resnet10-scratch: &scratch {learning_rate: 0.001, freeze_norms_at: 1}
  smoke:
    protocol: {repeats: 1, folds: 2}
    settings: &small
      seven-layer: {pixels: 32, width: 8, steps: 100, learning_rate: 0.004}
      multisite: {pixels: 32, width: 4, batch_size: 24, steps: 100, learning_rate: 0.005}
      chexnet: {pixels: 64, steps: 100, optimiser: adamw, learning_rate: 0.0001}
      resnet10-scratch: *scratch
      linear-probe: {pixels: 64}

phantom:
  quick:
    settings: *small
  smoke:
    protocol: {held_out: [site-c]}
    settings:
      seven-layer: {steps: 60}
      multisite: {steps: 40}
      chexnet: {steps: 40}
