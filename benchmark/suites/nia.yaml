name: nia
title: NIA-Network, lesion detection across sites
source: "NIA-Network: Towards improving lung CT infection detection for COVID-19 diagnosis"
public_data: [medseg]
a_distance: true
protocol: {kind: transfer, repeats: 3}

methods:
  # Table 6
  nia-network:
    title: NIA-Network
    model: nia
    settings: &nia {network_in_network: true, instance_norm: true, adaptation: classifier}
  faster-rcnn:
    title: Faster R-CNN, source only
    model: nia
    settings: &plain {network_in_network: false, instance_norm: false, adaptation: none}
  domain-adaptive:
    <<: &on-request {model: nia, default_on: []}
    title: Domain Adaptive Faster R-CNN
    settings: &domain-adaptive {<<: *plain, adaptation: domain-adaptive}
  few-shot:
    <<: *on-request
    title: Few-Shot Adaptive Faster R-CNN (given labelled target slices)
    settings: &few-shot {<<: *plain, adaptation: few-shot}

  # Table 5
  nia-no-flips:
    <<: *on-request
    title: NIA-Network, no flips
    settings: {<<: *nia, flips: false}
  faster-rcnn-no-flips:
    <<: *on-request
    title: Faster R-CNN, source only, no flips
    settings: {<<: *plain, flips: false}
  domain-adaptive-no-flips:
    <<: *on-request
    title: Domain Adaptive Faster R-CNN, no flips
    settings: {<<: *domain-adaptive, flips: false}
  few-shot-no-flips:
    <<: *on-request
    title: Few-Shot Adaptive Faster R-CNN, no flips (given labelled target slices)
    settings: {<<: *few-shot, flips: false}

  # Table 8
  nia-vgg16:
    <<: *on-request
    title: NIA-Network, VGG16
    settings: {<<: *nia, backbone: vgg16.tv_in1k}
  faster-rcnn-vgg16:
    <<: *on-request
    title: Faster R-CNN, source only, VGG16
    settings: {<<: *plain, backbone: vgg16.tv_in1k}
  domain-adaptive-vgg16:
    <<: *on-request
    title: Domain Adaptive Faster R-CNN, VGG16
    settings: {<<: *domain-adaptive, backbone: vgg16.tv_in1k}
  few-shot-vgg16:
    <<: *on-request
    title: Few-Shot Adaptive Faster R-CNN, VGG16 (given labelled target slices)
    settings: {<<: *few-shot, backbone: vgg16.tv_in1k}

  # Table 9
  nia-nin:
    <<: *on-request
    title: NIA with NIN only
    settings: {<<: *plain, network_in_network: true}
  nia-in:
    <<: *on-request
    title: NIA with instance norm only
    settings: {<<: *plain, instance_norm: true}
  nia-grl:
    <<: *on-request
    title: NIA with the domain classifier only
    settings: {<<: *plain, adaptation: classifier}
  nia-no-grl:
    <<: *on-request
    title: NIA without the domain classifier
    settings: {<<: *nia, adaptation: none}
  nia-no-in:
    <<: *on-request
    title: NIA without instance norm
    settings: {<<: *nia, instance_norm: false}
  nia-no-nin:
    <<: *on-request
    title: NIA without NIN
    settings: {<<: *nia, network_in_network: false}
  nia-no-resnet:
    <<: *on-request
    title: NIA without the ResNet
    settings: {<<: *nia, backbone: null, weights: none, box_head: two-layer}

  # Section 5
  nia-random-init:
    <<: *on-request
    title: NIA-Network from random weights
    settings: {<<: *nia, weights: none, frozen_norms: false}

settings:
  few-shot: &shots {shots: 8}
  few-shot-no-flips: *shots
  few-shot-vgg16: *shots

budgets:
  # A shortened copy of the paper's schedule does not learn, so this is a recipe of our own.
  quick:
    protocol: {repeats: 1}
    settings:
      nia: &quick
        pixels: 256
        backbone: resnet18.tv_in1k
        frozen_norms: false
        box_head: two-layer
        anchors: [24, 48, 88, 150, 250]
        proposals: 100
        regions: 64
        optimiser: adamw
        schedule: one-cycle
        batch_size: 4
        steps: 1000
        learning_rate: 0.0005
        smallest_crop: 0.25
        gamma: 0.3
        lesion_free: false
      nia-no-resnet: &narrow {thinning: 4} # As many channels as the ResNet that it lacks.
  smoke:
    protocol: {repeats: 1}
    settings:
      nia: &small
        <<: *quick
        pixels: 96
        backbone: resnet10t
        weights: none
        proposals: 32
        regions: 32
        steps: 20
      nia-no-resnet: *narrow
      <<: &thin-vgg
        nia-vgg16: &thin {thinning: 4, learning_rate: 0.0005}
        faster-rcnn-vgg16: *thin
        domain-adaptive-vgg16: *thin
        few-shot-vgg16: *thin

phantom:
  paper:
    settings:
      nia: {weights: none, frozen_norms: false}
  quick:
    protocol: &two-sites {sites: [site-a, site-b]}
    settings:
      nia: {<<: *small, steps: 600, learning_rate: 0.002, smallest_crop: 0.7}
      <<: *thin-vgg
  smoke:
    protocol: *two-sites
