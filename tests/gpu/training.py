"""Five steps of training and then a profile, for `./dev gpu-check` to run under `gputap run`."""

import torch

model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))
model.cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for _ in range(5):
    with torch.cuda.nvtx.range("step"):
        loss = model(torch.randn(256, 1024).cuda()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())

with torch.profiler.profile() as profiler:
    print(model(torch.randn(256, 1024).cuda()).sum().item())
if not any(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events()):
    raise SystemExit("PyTorch's own profiler got no events from the GPU")
