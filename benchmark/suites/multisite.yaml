name: multisite
title: Contrastive multi-site COVID-Net
source: Ying, Peng and Xie, PLOS ONE, doi:10.1371/journal.pone.0294481
public_data: [sars-cov-2-ct, covid-ct]
least_sites: 2
a_distance: true
protocol: {kind: cross-validation, repeats: 3, folds: 4}

methods:
  sepnorm-contrastive:
    title: Per-site norms and contrastive loss
    model: multisite
    settings: {separate: norms}
  sepnorm:
    title: SepNorm (per-site norms)
    model: multisite
    settings: {separate: norms, contrastive_weight: 0}
  joint:
    title: Joint (one network for all sites)
    model: multisite
    settings: {separate: nothing, contrastive_weight: 0}
  single:
    title: Single (a network for each site)
    model: multisite
    settings: {separate: networks, contrastive_weight: 0}
  contrastive:
    title: Contrastive loss alone
    model: multisite
    settings: {separate: nothing}
    default_on: []
  joint-original:
    title: Joint, original COVID-Net
    model: multisite
    settings: {separate: nothing, batch_norm: false, contrastive_weight: 0}
    default_on: []
  single-original:
    title: Single, original COVID-Net
    model: multisite
    settings: {separate: networks, batch_norm: false, contrastive_weight: 0}
    default_on: []
  series-adapter:
    title: Series Adapter
    model: multisite
    settings: {separate: norms, adapter: series, contrastive_weight: 0}
    default_on: []
  parallel-adapter:
    title: Parallel Adapter
    model: multisite
    settings: {separate: norms, adapter: parallel, contrastive_weight: 0}
    default_on: []
  ms-net:
    title: MS-Net
    model: multisite
    settings: {separate: norms, private_heads: true, contrastive_weight: 0}
    default_on: []

budgets:
  quick:
    settings:
      multisite: {pixels: 48, width: 8, batch_size: 32, steps: 500, learning_rate: 0.002}
      # Without norms the network learns nothing at that rate, and would lose for that alone.
      joint-original: &slow {learning_rate: 0.0003}
      single-original: *slow
  smoke:
    protocol: {repeats: 1, folds: 2}
    settings:
      multisite: &small {pixels: 32, width: 4, batch_size: 24, steps: 100, learning_rate: 0.005}
      joint-original: &small-slow {learning_rate: 0.0007}
      single-original: *small-slow

phantom:
  quick:
    settings:
      multisite: *small
      joint-original: *small-slow
      single-original: *small-slow
