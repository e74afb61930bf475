"""Data as a usual script loads it: a picture at a time, through albumentations."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import cv2
import numpy as np
import torch
from albumentations.pytorch import ToTensorV2
from torch.utils.data import DataLoader, Dataset, RandomSampler


def transforms(suite, pixels):
    """Return what is done to every slice first, then in training, then in testing, and last."""
    resize = A.Resize(pixels, pixels, interpolation=cv2.INTER_AREA)
    if suite == "seven-layer":
        stretch = A.Lambda(image=lambda a, **_: cv2.normalize(a, None, 0, 255, cv2.NORM_MINMAX))
        da14 = [
            A.Rotate(30),
            A.Affine(scale=(0.7, 1.3), keep_ratio=True),
            A.GaussNoise((0.1, 0.1)),
            A.Affine(translate_percent=(-15 / 256, 15 / 256)),
            A.RandomGamma((40, 160)),
            A.Affine(shear={"x": (-8.5, 8.5), "y": 0}),
            A.Affine(shear={"x": 0, "y": (-8.5, 8.5)}),
        ]
        return [stretch, resize], [A.HorizontalFlip(), A.OneOf(da14, p=1)], [], A.Normalize(0.5, 1)
    if suite == "multisite":
        larger = A.Resize(*[round(pixels * 256 / 224)] * 2, interpolation=cv2.INTER_AREA)
        training = [A.RandomCrop(pixels, pixels), A.HorizontalFlip(), A.VerticalFlip()]
        return [larger], training, [A.CenterCrop(pixels, pixels)], A.Normalize(0.5, 0.25)
    scaling = A.Normalize() if suite == "chexnet" else A.ToFloat()
    return [resize], [A.HorizontalFlip()], [], scaling


class Reading:
    """The part that is the same in every epoch."""

    def __init__(self, suite, pixels):
        self.steps = A.Compose(transforms(suite, pixels)[0])
        self.mode = cv2.IMREAD_GRAYSCALE if suite == "seven-layer" else cv2.IMREAD_COLOR_RGB

    def __call__(self, row):
        return row | {"image": self.steps(image=cv2.imread(row["path"], self.mode))["image"]}


class Augmenting:
    def __init__(self, suite, pixels, training):
        _, train, test, scaling = transforms(suite, pixels)
        boxes = A.BboxParams("albumentations", []) if suite == "nia" else None
        self.steps = A.Compose([*(train if training else test), scaling, ToTensorV2()], boxes)
        self.pixels, self.detecting = pixels, suite == "nia"

    def __call__(self, row):
        if not self.detecting:
            return self.steps(image=row["image"])["image"], row["label"]
        view = self.steps(image=row["image"], bboxes=np.float32(row["boxes"]).reshape(-1, 4))
        boxes = torch.tensor(view["bboxes"], dtype=torch.float32).view(-1, 4) * self.pixels
        return view["image"], {"boxes": boxes, "labels": torch.ones(len(boxes), dtype=torch.long)}


class Slices(Dataset):
    def __init__(self, rows, read, augment):
        self.rows, self.read, self.augment = rows, read, augment

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.augment(self.read(self.rows[index]))


def as_lists(samples):
    return tuple(map(list, zip(*samples, strict=True)))


def reseed(worker):
    info = torch.utils.data.get_worker_info()
    info.dataset.augment.steps.set_random_seed(info.seed % 2**31)


def loader(rows, suite, settings, training, tuned):
    read = Reading(suite, settings["pixels"])
    augment = Augmenting(suite, settings["pixels"], training)
    options = {"batch_size": settings["batch_size"]}
    if suite == "nia":
        options["collate_fn"] = as_lists
    if training:
        samples = settings["steps"] * settings["batch_size"]
        options["sampler"] = RandomSampler(rows, num_samples=samples)
    if tuned:
        from monai.data import CacheDataset, ThreadDataLoader
        from monai.transforms import Lambda, RandLambda

        steps = [Lambda(read, track_meta=False), RandLambda(augment, track_meta=False)]
        cached = CacheDataset(rows, steps, num_workers=None, copy_cache=False, progress=False)
        options.setdefault("collate_fn", torch.utils.data.default_collate)
        return ThreadDataLoader(cached, num_workers=0, **options)
    return DataLoader(
        Slices(rows, read, augment),
        num_workers=min(8, os.cpu_count()),
        worker_init_fn=reseed,
        pin_memory=torch.cuda.is_available(),
        **options,
    )
