# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Segments a volume with MONAI's networks through torch.compile, and compares with PyTorch.

python examples/monai_torch.py [UNet] [DynUNet] [UNETR] [SwinUNETR]
"""

import sys

import torch

# MONAI 1.6 uses a decorator that recent PyTorch no longer has.
vars(torch.jit).setdefault("interface", lambda cls: cls)

from monai.inferers import sliding_window_inference  # noqa: E402
from monai.networks import nets  # noqa: E402

SMALL, LARGE = (32, 32, 32), (32, 32, 64)
NETWORKS = {
    "UNet": (SMALL, lambda: nets.UNet(3, 1, 2, (16, 32, 64), (2, 2), num_res_units=2)),
    "DynUNet": (SMALL, lambda: nets.DynUNet(3, 1, 2, [3] * 3, [1, 2, 2], [2, 2], [16, 32, 64])),
    "UNETR": (SMALL, lambda: nets.UNETR(1, 2, SMALL, 8, hidden_size=48, mlp_dim=96, num_heads=4)),
    "SwinUNETR": (LARGE, lambda: nets.SwinUNETR(1, 2, feature_size=12)),
}

torch.set_grad_enabled(False)
for name in sys.argv[1:] or NETWORKS:
    window, build = NETWORKS[name]
    network = build().eval()
    model = torch.compile(network, backend="convnd")
    # The last batch of windows is smaller than the others.
    volume = torch.randn(1, 1, 36, 64, window[2])
    scores, expected = (sliding_window_inference(volume, window, 4, f) for f in (model, network))
    torch.testing.assert_close(scores, expected, rtol=1e-3, atol=1e-4)
    print(f"{name}: the scores differ by at most {(scores - expected).abs().max():.1e}")
