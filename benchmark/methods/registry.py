"""The models that suites can name. Each is imported only when a run needs it."""

from pkgutil import resolve_name
from typing import Any

from ..errors import unknown
from .base import Method

MODELS = {
    "seven-layer": "seven_layer:SevenLayer",
    "seven-layer-backbone": "chexnet:SevenLayerBackbone",
    "rbfnn": "wavelet:RBFNN",
    "k-elm": "wavelet:KELM",
    "elm-ba": "wavelet:ELMBA",
    "chexnet": "chexnet:CheXNet",
    "svm": "conventional:SVM",
    "random-forest": "conventional:RandomForest",
    "linear-probe": "probe:LinearProbe",
    "lung-probe": "lung_probe:LungProbe",
    "multisite": "multisite:MultiSite",
    "nia": "nia:NIA",
    "timm": "backbone:Timm",
    "probe": "backbone:Probe",
    "own-network": "own_network:OwnNetwork",
    "own-lightning": "own_network:OwnLightning",
    "own-estimator": "own_estimator:OwnEstimator",
    "shortcut-majority": "shortcuts:Majority",
    "shortcut-file": "shortcuts:FileProperties",
    "shortcut-histogram": "shortcuts:Histogram",
    "shortcut-border": "shortcuts:Border",
    "shortcut-thumbnail": "shortcuts:NearestThumbnail",
}


def method_type(model: str) -> type[Method[Any]]:
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    found: type[Method[Any]] = resolve_name(f"{__package__}.{MODELS[model]}")
    return found
