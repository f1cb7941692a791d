"""A training loop that prints as it goes, and writes for TensorBoard. It knows nothing of drover."""
import datetime
import json
import sys

import torch
from torch.utils.tensorboard import SummaryWriter

out = sys.argv[1]
torch.manual_seed(1)
x = torch.randn(64, 4)
y = (x.sum(1) > 0).long()
model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
print(f"started: {datetime.datetime.now()} on port: 29500")
with SummaryWriter(out + "/runs/first") as writer:
    for epoch in range(1, 4):
        for done in range(0, 64, 16):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x[done:done + 16]), y[done:done + 16])
            loss.backward()
            optimizer.step()
            print(f"Train Epoch: {epoch} [{done}/64 ({done / 64:.0%})]\tLoss: {loss.item():.6f}")
        average = torch.nn.functional.cross_entropy(model(x), y).item()
        right = (model(x).argmax(1) == y).sum().item()
        print(f"Test set: Average loss: {average:.4f}, Accuracy: {right}/64 ({right / 64:.0%})")
        writer.add_scalar("weights/norm", model.weight.norm().item(), epoch)
        writer.add_scalar("weights/bias", model.bias[0].item(), epoch, new_style=True)
        writer.add_histogram("weights/all", model.weight, epoch)
with open(out + "/metrics.json", "w") as file:
    json.dump({"final": {"loss": average, "accuracy": right / 64}}, file, indent=2)
