"""A model of your own: `covbench run --model examples/my_model.py:MyNet`."""

from torch import Tensor, nn


def block(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


class MyNet(nn.Module):
    """Grey slices (N, 1, H, W) from 0 to 1, to the logit of COVID-19 (N, 1)."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(block(1, 16), block(16, 32), block(32, 64))
        self.head = nn.Linear(64, 1)

    def forward(self, images: Tensor) -> Tensor:
        # The strongest response anywhere, since a lesion may be small.
        return self.head(self.body(images - 0.5).amax((2, 3)))
