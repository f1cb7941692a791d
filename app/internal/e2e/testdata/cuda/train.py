"""Fits a small network on the GPU, with a tqdm bar. In a gang, the ranks share their gradients."""
import argparse
import os

import torch
from tqdm import trange

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.05)
parser.add_argument("--batch-size", type=int, default=64)
parser.add_argument("--seed", type=int, default=int(os.environ.get("RANK", 1)))
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--backend")
args = parser.parse_args()

torch.manual_seed(args.seed)
model = torch.nn.Sequential(torch.nn.Linear(32, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1)).cuda()
if args.backend:
    torch.distributed.init_process_group(args.backend)
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)
for epoch in trange(args.epochs):
    total = 0.0
    for step in range(100):
        x = torch.randn(args.batch_size, 32, device="cuda")
        loss = (model(x) - x[:, :4].sum(1, keepdim=True).tanh()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(f"epoch {epoch} loss={total / 100:.5f}", flush=True)
print("weights", sum(p.double().sum().item() for p in model.parameters()))
if args.backend:
    torch.distributed.destroy_process_group()
