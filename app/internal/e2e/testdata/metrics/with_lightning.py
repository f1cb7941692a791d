"""An ordinary Lightning training. It knows nothing of drover."""
import argparse

import lightning
import torch
from lightning.pytorch.callbacks import RichProgressBar, TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

parser = argparse.ArgumentParser()
parser.add_argument("--out")
parser.add_argument("--logger", choices=["csv", "tensorboard"])
parser.add_argument("--bar", choices=["tqdm", "rich"])
args = parser.parse_args()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def loss(self, batch):
        return (self.layer(batch).squeeze() - batch.sum(1)).square().mean()

    def training_step(self, batch, index):
        loss = self.loss(batch)
        self.log("train_loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch, index):
        self.log("val_loss", self.loss(batch), prog_bar=True)

    def test_step(self, batch, index):
        self.log("test_loss", self.loss(batch))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


lightning.seed_everything(1)
data = torch.utils.data.DataLoader(torch.randn(80, 4), batch_size=8)
trainer = lightning.Trainer(
    max_epochs=9, accelerator="cpu", default_root_dir=args.out, log_every_n_steps=5,
    logger=CSVLogger(args.out) if args.logger == "csv" else TensorBoardLogger(args.out),
    callbacks=[RichProgressBar() if args.bar == "rich" else TQDMProgressBar()],
)
model = Model()
trainer.fit(model, data, data)
trainer.test(model, data)
