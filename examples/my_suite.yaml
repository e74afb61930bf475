# covbench run --suite examples/my_suite.yaml --budget smoke
name: my-suite
title: MyNet with and without augmentation, against the 7-layer CNN
extends: seven-layer
protocol: {repeats: 1, folds: 3}

methods:
  max-pooling: null # Leave out a method of the suite that this one extends.
  my-net:
    model: my_model.py:MyNet
  my-net-augmented:
    model: my_model.py:MyNet
    settings:
      transforms:
        - Affine: {rotate: [-15, 15], scale: [0.9, 1.1], p: 0.8}
        - RandomBrightnessContrast
