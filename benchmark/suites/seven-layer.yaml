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

settings:
  # The paper cuts 150/1024 from each side. On slices framed to the chest, that cuts off the rim
  # of the lungs, where COVID-19 shows first.
  seven-layer: {crop: 0}

budgets:
  quick:
    settings:
      seven-layer: {pixels: 64, width: 8, steps: 300, learning_rate: 0.003}
  smoke:
    protocol: {repeats: 1, folds: 3}
    settings:
      seven-layer: &small {pixels: 32, width: 8, steps: 100, learning_rate: 0.004}

phantom:
  quick:
    settings:
      seven-layer: *small
