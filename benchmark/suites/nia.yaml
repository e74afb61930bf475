name: nia
title: NIA-Network, lesion detection across sites
source: "NIA-Network: Towards improving lung CT infection detection for COVID-19 diagnosis"
public_data: [medseg]
a_distance: true
protocol: {kind: transfer, repeats: 3}

methods:
  nia-network:
    title: NIA-Network
    model: nia
    settings: {network_in_network: true, instance_norm: true, adversarial: true}
  faster-rcnn:
    title: Faster R-CNN, source only
    model: nia
    settings: {network_in_network: false, instance_norm: false, adversarial: false}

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

phantom:
  paper:
    settings:
      nia: {weights: none, frozen_norms: false}
  quick:
    protocol: &two-sites {sites: [site-a, site-b]}
    settings:
      nia: {<<: *small, steps: 600, learning_rate: 0.002, smallest_crop: 0.7}
  smoke:
    protocol: *two-sites
