"""The four networks as one would write them from the papers, with nothing of covbench's.

The tests also hold covbench's faster forms to these, in outputs and gradients.
"""

import math
from itertools import pairwise

import timm
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor
from torchvision.ops import FrozenBatchNorm2d, MultiScaleRoIAlign


class StochasticPooling(nn.Module):
    def forward(self, a):
        if not self.training:
            return F.avg_pool2d(a * a, 2) / F.avg_pool2d(a, 2).clamp(min=1e-12)
        windows = a.unfold(2, 2, 2).unfold(3, 2, 2)
        flat = windows.reshape(-1, 4)
        drawn = torch.multinomial(flat.detach().float() + 1e-12, 1)
        return flat.gather(1, drawn).view(windows.shape[:4])


class SevenLayer(nn.Module):
    def __init__(self, pixels, width, pooling=StochasticPooling):
        super().__init__()
        layers = []
        for a, b in pairwise([1, width, 2 * width, 4 * width, 4 * width, 8 * width]):
            convolution = nn.Conv2d(a, b, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(b), nn.ReLU(inplace=True), pooling()]
        hidden = nn.Linear(b * (pixels // 32) ** 2, b)
        self.layers = nn.Sequential(*layers, nn.Flatten(), hidden, nn.ReLU(), nn.Linear(b, 2))

    def forward(self, images):
        return self.layers(images)


def densenet():
    network = timm.create_model("densenet121", num_classes=2)
    nn.init.kaiming_normal_(network.classifier.weight)
    return network


class SiteLayer(nn.Module):
    """A shared layer, each site's own batch norm, and ReLU."""

    def __init__(self, layer, sites):
        super().__init__()
        norm = nn.BatchNorm2d if isinstance(layer, nn.Conv2d) else nn.BatchNorm1d
        self.layer = layer
        self.norms = nn.ModuleList(norm(len(layer.weight)) for _ in range(sites))

    def forward(self, x, site):
        return F.relu(self.norms[site](self.layer(x)), inplace=True)


def pepx(a, b):
    narrow, wide = a // 2, 3 * a // 4
    return nn.Sequential(
        nn.Conv2d(a, narrow, 1),
        nn.Conv2d(narrow, wide, 1),
        nn.Conv2d(wide, wide, 3, padding=1, groups=wide),
        nn.Conv2d(wide, narrow, 1),
        nn.Conv2d(narrow, b, 1),
    )


class CovidNet(nn.Module):
    def __init__(self, width, sites):
        super().__init__()
        widths = [width, 4 * width, 8 * width, 16 * width, 32 * width]
        self.stem = SiteLayer(nn.Conv2d(3, width, 7, 2, 3), sites)
        self.stages = nn.ModuleList(
            nn.ModuleList(
                [SiteLayer(nn.Conv2d(a, b, 1), sites), *(pepx(b if n else a, b) for n in range(k))]
            )
            for (a, b), k in zip(pairwise(widths), (3, 4, 6, 3), strict=True)
        )

        def perceptron(outputs):
            sizes = pairwise([128 * width, 16 * width, outputs])
            return nn.ModuleList(SiteLayer(nn.Linear(*size), sites) for size in sizes)

        self.hidden, self.head = perceptron(4 * width), nn.Linear(4 * width, 2)
        self.projection = perceptron(128)

    def forward(self, images, site):
        parts = [F.max_pool2d(self.stem(images, site), 2)]
        for number, (upper, first, *others) in enumerate(self.stages):
            top = upper(sum(parts), site)
            if number:
                top, *parts = (F.max_pool2d(part, 2) for part in (top, *parts))
            parts = [top, first(sum(parts))]
            for block in others:
                parts.append(block(sum(parts)))
        hidden = projected = F.adaptive_avg_pool2d(parts[-1], 2).flatten(1)
        for classifying, projecting in zip(self.hidden, self.projection, strict=True):
            hidden, projected = classifying(hidden, site), projecting(projected, site)
        return self.head(hidden), projected


def contrastive_loss(projections, labels, temperature):
    directions = F.normalize(projections.float(), dim=1)
    weights = (directions @ directions.T / temperature).float().exp()
    alike = labels[:, None] == labels
    pairs = alike & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    others = (weights * ~alike).sum(1, keepdim=True)
    return -(weights / (weights + others)).log()[pairs].mean()


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, features, weight):
        ctx.weight = weight
        return features.view_as(features)

    @staticmethod
    def backward(ctx, gradient):
        return -ctx.weight * gradient, None


class NIA(nn.Module):
    """torchvision's Faster R-CNN on ResNet-50's C4 map, with NIA's two additions."""

    def __init__(self, settings):
        super().__init__()
        pixels, proposals = settings["pixels"], settings["proposals"]
        *trunk, res5, pool, _ = torchvision.models.resnet50(norm_layer=FrozenBatchNorm2d).children()
        for block in (
            each for each in nn.Sequential(*trunk, res5).modules() if hasattr(each, "bn3")
        ):
            block.bn3.weight.zero_()  # As timm starts one; without it, random weights overflow.
        for _ in range(3):
            trunk += [nn.Conv2d(1024, 1024, 1), nn.InstanceNorm2d(1024), nn.ReLU()]
        backbone = nn.Sequential(*trunk)
        backbone.out_channels = 1024
        backbone.register_forward_hook(self.keep_features)
        sizes = tuple(size * pixels / 512 for size in settings["anchors"])
        self.detector = FasterRCNN(
            backbone,
            min_size=pixels,
            max_size=pixels,
            rpn_anchor_generator=AnchorGenerator((sizes,), ((0.5, 1.0, 2.0),)),
            rpn_pre_nms_top_n_train=6 * proposals,
            rpn_pre_nms_top_n_test=6 * proposals,
            rpn_post_nms_top_n_train=proposals,
            rpn_post_nms_top_n_test=proposals,
            box_roi_pool=MultiScaleRoIAlign(["0"], 14, 2),
            box_head=nn.Sequential(res5, pool, nn.Flatten()),
            box_predictor=FastRCNNPredictor(2048, 2),
            box_batch_size_per_image=settings["regions"],
            box_score_thresh=0.01,
            box_detections_per_img=30,
        )
        self.domain = nn.Sequential(
            nn.Conv2d(1024, 1024, 3, padding=1), nn.ReLU(), nn.Conv2d(1024, 1, 3, padding=1)
        )

    def keep_features(self, _, __, features):
        self.features = features

    def forward(self, images, targets, unlabelled, progress):
        loss = sum(self.detector(images, targets).values())
        source = self.features
        target = self.detector.backbone(self.detector.transform(unlabelled)[0].tensors)
        weight = max(0.1, math.tanh(5 * progress))
        for label, features in enumerate((source, target)):
            logits = self.domain(Reversal.apply(features, weight)).float()
            loss += F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, label)) / 2
        return loss
