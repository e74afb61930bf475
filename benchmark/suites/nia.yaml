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
    protocol: &two-sites {sites: [site-a, site-b], repeats: 1}
    settings:
      nia: {<<: *small, steps: 600, learning_rate: 0.002, smallest_crop: 0.7}
      <<: *thin-vgg
  smoke:
    protocol: *two-sites

paper:
  figures:
    - source: Table 6, with flips
      note: From a private source site. All test positives are from one site and all negatives from the other.
      methods:
        nia-network: {sensitivity: 0.942, specificity: 0.995, accuracy: 0.9685}
        faster-rcnn: {sensitivity: 0.747, specificity: 0.975, accuracy: 0.861}
        few-shot: {sensitivity: 0.753, specificity: 0.955, accuracy: 0.854}
        domain-adaptive: {sensitivity: 0.799, specificity: 0.965, accuracy: 0.882}
    - source: Table 5, without flips
      methods:
        nia-no-flips: {sensitivity: 0.93, specificity: 0.974, accuracy: 0.952}
        faster-rcnn-no-flips: {sensitivity: 0.734, specificity: 0.926, accuracy: 0.83}
        few-shot-no-flips: {sensitivity: 0.74, specificity: 0.943, accuracy: 0.8415}
        domain-adaptive-no-flips: {sensitivity: 0.795, specificity: 0.955, accuracy: 0.875}
    - source: Table 8, VGG16
      methods:
        nia-vgg16: {sensitivity: 0.843, specificity: 0.798, accuracy: 0.8205}
        faster-rcnn-vgg16: {sensitivity: 0.667, specificity: 0.736, accuracy: 0.7015}
        few-shot-vgg16: {sensitivity: 0.746, specificity: 0.749, accuracy: 0.7475}
        domain-adaptive-vgg16: {sensitivity: 0.773, specificity: 0.775, accuracy: 0.774}
    - source: Table 9, ablations
      note: The last accuracy is as printed; its sensitivity and specificity give 0.787.
      methods:
        nia-nin: {sensitivity: 0.768, specificity: 0.985, accuracy: 0.8765}
        nia-in: {sensitivity: 0.709, specificity: 0.98, accuracy: 0.8445}
        nia-no-grl: {sensitivity: 0.752, specificity: 0.988, accuracy: 0.87}
        nia-no-in: {sensitivity: 0.91, specificity: 0.981, accuracy: 0.9455}
        nia-no-nin: {sensitivity: 0.938, specificity: 0.958, accuracy: 0.948}
        nia-no-resnet: {sensitivity: 0.63, specificity: 0.944, accuracy: 0.5035}
    - source: Section 5, random initialisation
      methods:
        nia-random-init: {sensitivity: 0.94, specificity: 0.902, accuracy: 0.921}
  claims:
    - text: NIA finds more infections than each baseline
      source: Table 6
      metrics: [localised_sensitivity]
      method: nia-network
      rivals: [faster-rcnn, few-shot, domain-adaptive]
    - text: NIA is more accurate than each baseline
      source: Tables 6 and 11
      metrics: [accuracy]
      method: nia-network
      rivals: [faster-rcnn, few-shot, domain-adaptive]
    - text: NIA finds small lesions that the baselines miss
      source: Figure 2
      metrics: [recall_small]
      method: nia-network
      rivals: [faster-rcnn, few-shot, domain-adaptive]
    - text: NIA also leads without flips
      source: Table 5
      metrics: [localised_sensitivity]
      method: nia-no-flips
      rivals: [faster-rcnn-no-flips, few-shot-no-flips, domain-adaptive-no-flips]
    - text: Flips help
      source: Tables 5 and 6
      metrics: [localised_sensitivity]
      method: nia-network
      rivals: [nia-no-flips]
    - text: NIA also leads on VGG16
      source: Table 8
      metrics: [localised_sensitivity]
      method: nia-vgg16
      rivals: [faster-rcnn-vgg16, few-shot-vgg16, domain-adaptive-vgg16]
    - text: NIA needs each of its parts
      source: Table 9
      metrics: [localised_sensitivity]
      method: nia-network
      rivals: [nia-no-nin, nia-no-in, nia-no-grl, nia-no-resnet, nia-nin, nia-in, nia-grl]
    - text: ImageNet weights beat random ones
      source: Section 5
      metrics: [localised_sensitivity]
      method: nia-network
      rivals: [nia-random-init]
