# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch
# RUN: %python %s
"""convnd.conv on tensors, the torch.library ops, and the modules."""

from pathlib import Path

import convnd
import convnd.torch
import torch
from arrays import raises
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

torch.manual_seed(0)


def draw(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def test_tensors():
    x, w = torch.randn(2, 8, 20, 20), torch.randn(16, 8, 3, 3)
    for given in x, x.to(memory_format=torch.channels_last), x[..., 1::2]:
        y, expected = (
            convnd.conv(given, w.numpy(), padding=1),
            functional.conv2d(given, w, padding=1),
        )
        assert_close(y, expected, rtol=1e-4, atol=1e-4, check_stride=True)
    assert_close(convnd.conv(x._neg_view(), w, padding=1), -convnd.conv(x, w, padding=1))
    assert convnd.conv(x.to("meta"), w.to("meta"), stride=2).shape == (2, 16, 9, 9)


def test_inference_mode_does_not_last():
    x, w = torch.randn(1, 2, 5), torch.randn(2, 2, 1)
    with torch.inference_mode():
        assert convnd.conv(x, w).is_inference()
    assert not convnd.conv(x, w).is_inference()


def test_threads_are_pytorchs():
    x, w = torch.randn(3, 16, 31, 31), torch.randn(16, 16, 3, 3)
    expected = convnd.conv(x, w)
    assert_close(expected, functional.conv2d(x, w), rtol=1e-4, atol=1e-4)
    assert "libomp" not in Path("/proc/self/maps").read_text()
    before = torch.get_num_threads()
    for count in 1, 7, 200:
        torch.set_num_threads(count)
        assert torch.equal(convnd.conv(x, w), expected)
    assert len(list(Path("/proc/self/task").iterdir())) >= 200
    torch.set_num_threads(before)


def test_gradients():
    window = {"stride": (2, 1), "padding": [(1, 0), 1], "dilation": (1, 2), "groups": 2}
    for function, operands, options in [
        (convnd.conv, (draw(2, 4, 6, 4), draw(2, 2, 2, 2), draw(2)), window),
        (
            convnd.conv_transpose,
            (draw(2, 2, 3, 3), draw(2, 2, 2, 2), draw(4)),
            window | {"output_padding": 1},
        ),
        (
            convnd.conv,
            (draw(2, 3, 2, 3, 2), draw(2, 2, 2, 1, 2, 2), draw(2)),
            {"padding": "causal"},
        ),
    ]:

        def call(*tensors, function=function, options=options):
            return function(*tensors, **options)

        assert torch.autograd.gradcheck(call, operands, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(call, operands, fast_mode=True)


def test_function_transforms():
    def loss(convolve, w, x):
        return convolve(x, w).square().sum()

    w, x = draw(3, 2, 2), draw(4, 2, 5)
    each = torch.func.vmap(torch.func.grad(loss, 1), (None, None, 0))
    assert_close(each(convnd.conv, w, x), each(functional.conv1d, w, x))


def test_opcheck():
    ops, window = torch.ops.convnd, ([2], [1, 0], [1], 1)
    x, w = draw(2, 3, 9), draw(4, 3, 2)
    last = x.detach().mT.contiguous().mT.requires_grad_()
    torch.library.opcheck(ops.conv.default, (last, w, draw(4), *window))
    torch.library.opcheck(ops.conv_transpose.default, (draw(2, 4, 5), w, None, *window, [1]))
    torch.library.opcheck(ops.conv_filter_gradient.default, (x, draw(2, 4, 5), [4, 3, 2], *window))


def check_module(ours, theirs, x, *arguments):
    ours.load_state_dict(theirs.state_dict())
    results = [module(x, *arguments) for module in (ours, theirs)]
    assert_close(*results)
    dy = torch.randn_like(results[1])
    assert_close(
        *(
            torch.autograd.grad(y, (x, *m.parameters()), dy)
            for y, m in zip(results, (ours, theirs), strict=True)
        )
    )


def test_modules():
    for mode in "zeros", "reflect", "replicate", "circular":
        options = {
            "padding": "same",
            "dilation": 3,
            "groups": 2,
            "padding_mode": mode,
            "dtype": torch.float64,
        }
        theirs = nn.Conv1d(4, 6, 3, **options)
        check_module(convnd.torch.ConvNd(4, 6, 3, rank=1, **options), theirs, draw(2, 4, 7))
        # With one tap on the other axes, four axes come down to one.
        ours = convnd.torch.ConvNd(4, 6, (1, 1, 3, 1), **options)
        ours.load_state_dict({"weight": theirs.weight.view(6, 2, 1, 1, 3, 1), "bias": theirs.bias})
        x = draw(2, 4, 7)
        assert_close(ours(x.view(2, 4, 1, 1, 7, 1)).flatten(2), theirs(x))

    arguments = (3, 2, (2, 3), 2, 1, 0, 1, False)
    ours, theirs = (
        kind(*arguments).double() for kind in (convnd.torch.ConvTransposeNd, nn.ConvTranspose2d)
    )
    check_module(ours, theirs, draw(1, 3, 4, 4), (7, 8))
    with raises(ValueError, "output_size"):
        ours(draw(1, 3, 4, 4), (9, 8))
    with raises(ValueError, "kernel_size"):
        convnd.torch.ConvNd(3, 3, 3)
    with raises(ValueError, "out_channels"):
        convnd.torch.ConvNd(4, 3, (3,), groups=2)
    with raises(ValueError, "padding_mode"):
        convnd.torch.ConvNd(3, 3, (3,), padding_mode="mirror")


def test_autocast():
    ours, theirs, x = convnd.torch.ConvNd(4, 4, (3,)), nn.Conv1d(4, 4, 3), torch.randn(2, 4, 9)
    ours.load_state_dict(theirs.state_dict())
    with torch.autocast("cpu", torch.bfloat16):
        y = ours(x)
        assert_close(y, theirs(x), rtol=2e-2, atol=2e-2)
    y.sum().backward()
    assert y.dtype == torch.bfloat16 and ours.weight.grad.dtype == torch.float32


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
