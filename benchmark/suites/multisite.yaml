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

# The text that we have lacks the paper's tables, so it has claims but no figures.
paper:
  datasets: [sars-cov-2-ct+covid-ct]
  claims:
    - text: The redesign beats the original COVID-Net, trained on each site alone
      source: Table 1
      metrics: [auc]
      method: single
      rivals: [single-original]
      site: each
    - text: The redesign beats the original COVID-Net, trained jointly
      source: Table 1
      metrics: [auc]
      method: joint
      rivals: [joint-original]
      site: each
    - text: The full method gains 13.27 AUC points over the original COVID-Net on site A
      source: Abstract
      metrics: [auc]
      method: sepnorm-contrastive
      rivals: [single-original]
      site: sars-cov-2-ct
      margin: 0.1327
    - text: The full method gains 15.15 AUC points over the original COVID-Net on site B
      source: Abstract
      metrics: [auc]
      method: sepnorm-contrastive
      rivals: [single-original]
      site: covid-ct
      margin: 0.1515
    - text: The full method beats Single, Joint and SepNorm
      source: Tables 1 and 3
      metrics: [auc]
      method: sepnorm-contrastive
      rivals: [single, joint, sepnorm]
      site: each
    - text: Per-site norms do better than joint training
      source: Methods, on separate batch normalisation
      metrics: [auc]
      method: sepnorm
      rivals: [joint]
      site: each
    - text: The contrastive loss helps by itself
      source: Methods, on contrastive domain invariance
      metrics: [auc]
      method: contrastive
      rivals: [joint]
      site: each
    - text: Both parts beat the contrastive loss alone
      source: Table 2
      metrics: [auc]
      method: sepnorm-contrastive
      rivals: [contrastive]
      site: each
    - text: The full method beats both adapters and MS-Net
      source: Tables 1 and 4
      metrics: [auc]
      method: sepnorm-contrastive
      rivals: [series-adapter, parallel-adapter, ms-net]
      site: each
    - text: The Series Adapter beats Joint
      source: Table 1
      metrics: [auc]
      method: series-adapter
      rivals: [joint]
      site: each
    - text: The Series Adapter falls short of Single
      source: Table 1
      metrics: [auc]
      method: single
      rivals: [series-adapter]
      site: each
    - text: The Parallel Adapter beats Joint
      source: Table 1
      metrics: [auc]
      method: parallel-adapter
      rivals: [joint]
      site: each
    - text: MS-Net beats both adapters
      source: Table 1
      metrics: [auc]
      method: ms-net
      rivals: [series-adapter, parallel-adapter]
      site: each
    - text: The full method brings the sites closer than SepNorm does
      source: Figure 4
      metrics: [a_distance]
      method: sepnorm-contrastive
      rivals: [sepnorm]
