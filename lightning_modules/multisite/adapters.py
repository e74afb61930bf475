"""Residual adapters (Rebuffi et al., 2017 and 2018): a 1x1 convolution A for each site."""

from typing import Literal

from torch import Tensor, nn

from .site_norm import Normalised, PerSite, Sites

Adapter = Literal["none", "series", "parallel"]


class SeriesAdapted(Normalised[nn.Conv2d]):
    """After the shared convolution y = W x: BN_site(y + A_site(BN'_site(y)))."""

    def __init__(self, layer: nn.Conv2d, norms: int) -> None:
        super().__init__(layer, norms)
        width = layer.out_channels
        self.adapters = PerSite(
            nn.Sequential(nn.BatchNorm2d(width), _pointwise(width, width)) for _ in range(norms)
        )

    def before_norm(self, inputs: Tensor, sites: Sites) -> Tensor:
        shared = super().before_norm(inputs, sites)
        return shared.add(self.adapters(shared, sites))


class ParallelAdapted(Normalised[nn.Conv2d]):
    """Beside the shared convolution: BN_site(W x + A_site x)."""

    def __init__(self, layer: nn.Conv2d, norms: int) -> None:
        super().__init__(layer, norms)
        self.adapters = PerSite(
            _pointwise(layer.in_channels, layer.out_channels, layer.stride[0]) for _ in range(norms)
        )

    def before_norm(self, inputs: Tensor, sites: Sites) -> Tensor:
        return super().before_norm(inputs, sites).add(self.adapters(inputs, sites))


ADAPTED: dict[Adapter, type[Normalised[nn.Conv2d]]] = {
    "none": Normalised,
    "series": SeriesAdapted,
    "parallel": ParallelAdapted,
}


def _pointwise(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    """Start at 0, so that sites part only as far as their data asks."""
    convolution = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
    nn.init.zeros_(convolution.weight)
    return convolution
