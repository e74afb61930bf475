"""The usual Lightning script, folds in turn: python usual.py JOB.json plain|tuned OUT.json

`tuned` adds MONAI's fast-training recipe: a cached data set behind a thread loader, mixed precision
where the hardware has it, and channels-last memory.
"""

import json
import math
import sys
import time
from pathlib import Path

import pytorch_lightning as pl
import torch
import torch.nn.functional as F
import usual_networks as networks
from usual_data import loader

SCHEDULES = {
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "linear": lambda progress: 1 - progress,
    "step": lambda progress: 1 if progress < 0.75 else 0.1,
}


class Model(pl.LightningModule):
    def __init__(self, network, settings, tuned):
        super().__init__()
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.network, self.settings = network.to(memory_format=self.layout), settings
        self.step_starts = []

    @property
    def progress(self):
        return self.global_step / self.settings["steps"]

    def forward(self, images, *site):
        return self.network(images.to(memory_format=self.layout), *site)

    def on_train_batch_start(self, *_):
        self.step_starts.append(time.perf_counter())

    def training_step(self, batches):
        images, labels = batches[0]
        return F.cross_entropy(self(images), labels)

    def predict_step(self, batch):
        return self(batch[0]).float().softmax(1)[:, 1]

    def configure_optimizers(self):
        s = self.settings
        kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
        momentum = {"momentum": s["momentum"]} if s["optimiser"] == "sgd" else {}
        optimiser = kind[s["optimiser"]](
            self.parameters(), s["learning_rate"], weight_decay=s["weight_decay"], **momentum
        )
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: SCHEDULES[s["schedule"]](step / s["steps"])
        )
        return [optimiser], [{"scheduler": scheduler, "interval": "step"}]


class CheXNet(Model):
    def training_step(self, batches):
        if self.progress >= self.settings["freeze_norms_at"]:
            self.network.eval()
        images, labels = batches[0]
        return F.binary_cross_entropy_with_logits(self(images), F.one_hot(labels, 2).float())


class MultiSite(Model):
    def training_step(self, batches):
        outputs = [(*self(images, site), labels) for site, (images, labels) in enumerate(batches)]
        logits, projections, labels = map(torch.cat, zip(*outputs, strict=True))
        contrast = networks.contrastive_loss(projections, labels, self.settings["temperature"])
        return F.cross_entropy(logits, labels) + self.settings["contrastive_weight"] * contrast

    def predict_step(self, batch, batch_idx, dataloader_idx):
        return self(batch[0], dataloader_idx)[0].float().softmax(1)[:, 1]


class NIA(Model):
    def training_step(self, batches):
        (images, targets), (unlabelled, _) = batches
        return self.network(images, targets, unlabelled, self.progress)

    def predict_step(self, batch):
        found = self.network.detector(batch[0])
        return torch.stack([F.pad(each["scores"].float(), (0, 1)).max() for each in found])


def make_model(suite, settings, sites, tuned):
    if suite == "seven-layer":
        return Model(networks.SevenLayer(settings["pixels"], settings["width"]), settings, tuned)
    if suite == "chexnet":
        return CheXNet(networks.densenet(), settings, tuned)
    if suite == "multisite":
        return MultiSite(networks.CovidNet(settings["width"], sites), settings, tuned)
    return NIA(networks.NIA(settings), settings, tuned)


def main(job, tuned):
    suite, settings, scores, steps = job["suite"], job["settings"], [], []
    torch.backends.cudnn.benchmark = tuned
    for seed, fold in enumerate(job["folds"]):
        pl.seed_everything(seed, workers=True)
        model = make_model(suite, settings, len(fold["train"]), tuned)
        trainer = pl.Trainer(
            accelerator=job["device"],
            devices=1,
            precision="bf16-mixed" if tuned and job["bf16"] else "32-true",
            max_steps=settings["steps"],
            gradient_clip_val=settings["gradient_clip"],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(model, [loader(rows, suite, settings, True, tuned) for rows in fold["train"]])
        tests = [loader(rows, suite, settings, False, tuned) for rows in fold["test"]]
        batches = trainer.predict(model, tests)
        scores.append(torch.cat(sum(batches, []) if len(tests) > 1 else batches).tolist())  # noqa: RUF017
        steps.append(torch.tensor(model.step_starts, dtype=torch.float64).diff().median().item())
    return {"scores": scores, "step": min(steps)}


if __name__ == "__main__":
    result = main(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2] == "tuned")
    Path(sys.argv[3]).write_text(json.dumps(result))
