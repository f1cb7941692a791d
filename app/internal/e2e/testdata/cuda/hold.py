"""hold.py BYTES FILE: takes that much GPU memory, and computes until FILE exists."""
import os
import sys

import torch

held = torch.empty(int(sys.argv[1]), dtype=torch.uint8, device="cuda")
square = torch.randn(4096, 4096, device="cuda")
print("holding", torch.cuda.get_device_properties(0).uuid, flush=True)
while not os.path.exists(sys.argv[2]):
    (square @ square).sum().item()
