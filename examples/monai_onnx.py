# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Segments a volume with MONAI's networks through ONNX, and compares with PyTorch.

python examples/monai_onnx.py [UNet] [DynUNet] [UNETR]
"""

import sys

import convnd.onnx
import torch

# MONAI 1.6 uses a decorator that recent PyTorch no longer has.
vars(torch.jit).setdefault("interface", lambda cls: cls)

from monai.inferers import sliding_window_inference  # noqa: E402
from monai.networks import nets  # noqa: E402

WINDOW = (32, 32, 32)
NETWORKS = {
    "UNet": lambda: nets.UNet(3, 1, 2, (16, 32, 64), (2, 2), num_res_units=2),
    "DynUNet": lambda: nets.DynUNet(3, 1, 2, [3, 3, 3], [1, 2, 2], [2, 2], filters=[16, 32, 64]),
    "UNETR": lambda: nets.UNETR(1, 2, WINDOW, 8, hidden_size=48, mlp_dim=96, num_heads=4),
}

torch.set_grad_enabled(False)
volume = torch.randn(1, 1, 32, 36, 64)
for name in sys.argv[1:] or NETWORKS:
    network = NETWORKS[name]().eval()
    # The last batch of windows is smaller, so the batch is dynamic.
    dynamic = ({0: torch.export.Dim.DYNAMIC},)
    windows = torch.randn(2, 1, *WINDOW)
    exported = torch.onnx.export(network, (windows,), dynamic_shapes=dynamic, verbose=False)
    model = convnd.onnx.load(exported.model_proto)

    scores, expected = (sliding_window_inference(volume, WINDOW, 4, f) for f in (model, network))
    torch.testing.assert_close(scores, expected, rtol=1e-3, atol=1e-4)
    print(f"{name}: the scores differ by at most {(scores - expected).abs().max():.1e}")
