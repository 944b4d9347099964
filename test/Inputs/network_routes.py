# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs one random network through one of the routes, and judges its results."""

import contextlib
import os
import random
import re
import warnings
from functools import partial
from types import SimpleNamespace
from unittest import mock

import convnd
import convnd.torch
import ml_dtypes
import numpy as np
import torch
import torch.fx.experimental._config
from convnd.torch import _compiled, _partition, _program, _region, _standalone
from harness import Failure
from random_networks import LocalNetwork, LongNetwork, Network
from torch.nn import functional

# By MLIR's name: PyTorch's type, NumPy's, ONNX's, and the relative error that a layer may add.
# That of f32 allows for long sums.
TYPES = {
    "f32": (torch.float32, np.float32, "float", 2**-20),
    "f16": (torch.float16, np.float16, "float16", 2**-12),
    "bf16": (torch.bfloat16, ml_dtypes.bfloat16, "bfloat16", 2**-9),
}
# How many times larger than with those errors a result's error may be.
SLACK = 4
# The runs with such errors. Few of them may cross a corner at which a gradient jumps, so a result
# that is beyond the first number's is judged again by the second's.
FEW_RUNS, MANY_RUNS = 4, 32


class Mismatch(Failure):
    pass


class Model(torch.nn.Module):
    def __init__(self, function, weights):
        super().__init__()
        self.function, self.names = function, list(weights)
        for name, weight in weights.items():
            if name.startswith("s"):
                self.register_buffer(name, weight.clone())
            else:
                self.register_parameter(name, torch.nn.Parameter(weight.clone()))

    def forward(self, x):
        return self.function(x, *[getattr(self, name) for name in self.names])


def get_reference(network, change=None):
    """The function for eager PyTorch, with `change` applied to each value and norm's mean."""

    def wrap(y):
        # Its instance norm misreads a channels-last gradient of a single image.
        if y.requires_grad:
            y.register_hook(torch.Tensor.contiguous)
        return change(y) if change else y

    def normalize(norm, dims, x, *arguments):
        """An error in the mean is common to a channel, so no later sum averages it out."""
        y, dims = norm(x, *arguments), [*dims, *range(2, x.ndim)]
        mean = x.mean(dims, keepdim=True)
        after, before = (t.detach().std(dims, correction=0, keepdim=True) for t in (y, x))
        return y + (mean - change(mean.clone())) * (after / before).nan_to_num(0, 0)

    functions = vars(functional) | {
        "batch_norm": partial(normalize, functional.batch_norm, [0]),
        "instance_norm": partial(normalize, functional.instance_norm, []),
    }
    names = {"F": SimpleNamespace(**functions)} if change else {}
    return network.get_function("R({})", R=wrap, **names)


def evaluate(model, x, case, run=None, autocast=None):
    """By name: the results, and in training the gradients and the running statistics."""
    x = x.detach().requires_grad_(case.is_training)
    casting = torch.autocast(x.device.type, autocast, enabled=bool(autocast))
    with torch.set_grad_enabled(case.is_training), casting:
        ys = (model if run is None else run)(x)
    found = {f"result {i}": y for i, y in enumerate(ys)}
    if case.is_training:
        generator = torch.Generator().manual_seed(0)
        dys = [torch.randn(y.shape, generator=generator).bfloat16().to(y) for y in ys]
        leaves = {"x": x, **dict(model.named_parameters())}
        gradients = torch.autograd.grad(ys, [*leaves.values()], dys)
        found |= {f"gradient of {name}": g for name, g in zip(leaves, gradients, strict=True)}
        found |= dict(model.named_buffers())
    return {name: tensor.detach().cpu().clone() for name, tensor in found.items()}


def estimate_rounding(network, case):
    """For each input: eager PyTorch's values in f64, and a few with random rounding errors.

    How far a network amplifies those differs too widely for one tolerance.
    """
    generator, unit = torch.Generator().manual_seed(0), TYPES[case.type][3]

    def disturb(t):
        """A sum that cancels has the error of its terms. A zero is exact."""
        with torch.no_grad():
            size = (t.abs() + t.square().mean().sqrt()) * (t != 0)
        return t + size * unit * torch.randn(t.shape, generator=generator, dtype=t.dtype)

    def round_(y):
        y = disturb(y)
        if y.requires_grad:
            y.register_hook(disturb)
        return y

    functions = [get_reference(network), *[get_reference(network, round_)] * case.runs]
    models = [Model(function, network.weights).double() for function in functions]
    return [[evaluate(model, x.double(), case) for model in models] for x in network.inputs]


def judge(ours, expected, exact, rounded, case):
    """Gives the largest error, as a share of its bound."""
    worst = 0
    for name, tensor in ours.items():
        if tensor.shape != expected[name].shape:
            raise Failure(f"{name} has shape {tensor.shape}, not {expected[name].shape}")
        for norm in 2, torch.inf:
            deviations = [(other[name].double() - exact[name]) for other in rounded]
            bound = (
                max(d.norm(norm) for d in deviations) + exact[name].norm(norm) * TYPES[case.type][3]
            )
            error = (tensor.double() - expected[name]).norm(norm)
            if not error <= SLACK * bound:
                raise Mismatch(f"{name} is off by {error:.3g}, but may be by {SLACK * bound:.3g}")
            worst = max(worst, error and float(error / bound / SLACK))
    return worst


def check_partition(graph, is_whole):
    """PyTorch would give right results too, so what is left to it is checked apart."""
    for node in graph.nodes:
        if isinstance(node.target, torch._ops.OpOverload) and not _partition.is_view(node):
            is_size = not isinstance(node.meta["val"], torch.Tensor | tuple | list)
            if "convolution" in str(node.target) or (is_whole and not is_size):
                raise Failure(f"{node.target} is left to PyTorch")


@contextlib.contextmanager
def retarget(options):
    """PyTorch's tensors choose the target, which would never be the simulator."""

    def compile_(text, _, **rest):
        return convnd.compile(text, options.target, chip=options.chip, **rest)

    def build(text, _, flags, *rest):
        flags = flags + [f"chip={options.chip}"] * bool(options.chip)
        return convnd.Function(text, options.target, flags, *rest)

    with (
        mock.patch.object(_standalone, "compile", compile_),
        mock.patch.object(_compiled, "Function", build),
    ):
        yield


def run_torch(options, network, case):
    dtype, device = TYPES[case.type][0], "cuda" if options.target == "cuda" else "cpu"
    autocast = dtype if case.has_autocast else None

    def place(tensor):
        tensor = tensor.to(device, torch.float32 if autocast else dtype)
        return (
            tensor.movedim(1, -1).contiguous().movedim(-1, 1)
            if case.is_channels_last and tensor.ndim > 2
            else tensor
        )

    weights = {name: place(weight) for name, weight in network.weights.items()}
    model, eager = Model(network.get_function(), weights), Model(get_reference(network), weights)
    torch._dynamo.reset()
    compiled = torch.compile(
        model,
        backend=convnd.torch.backend,
        fullgraph=True,
        dynamic=case.is_dynamic,
        options={"freeze": case.is_frozen},
    )
    is_whole = "flip_in_pytorch" not in network.get_source()

    def partition(*arguments):
        module = _partition.partition(*arguments)
        graphs.append(module.graph)
        return module

    graphs, worst = [], 0
    os.environ["CONVND_SPECIALIZE"] = "auto" if case.may_run_op_by_op else "always"
    with (
        mock.patch.object(_program, "partition", partition),
        retarget(options),
        mock.patch.object(_region, "_OpByOp", wraps=_region._OpByOp) as op_by_op,
    ):
        for x, (exact, *rounded) in zip(
            network.inputs, estimate_rounding(network, case), strict=True
        ):
            expected = evaluate(eager, place(x), case, autocast=autocast)
            ours = evaluate(model, place(x), case, compiled, autocast)
            if op_by_op.called and (x is network.inputs[0] or not case.may_run_op_by_op):
                raise Failure("a region ran op by op")
            for name, tensor in ours.items():
                if tensor.dtype != expected[name].dtype:
                    raise Failure(f"{name} holds {tensor.dtype}, not {expected[name].dtype}")
            worst = max(worst, judge(ours, exact, exact, [*rounded, expected], case))
    if len(graphs) < 1 + case.is_training:
        raise Failure("a graph was not compiled")
    for graph in graphs:
        check_partition(graph, is_whole)
    return worst


def write_onnx(network, case, type_):
    import onnx

    _, dtype, name, _ = TYPES[type_]
    shape = list(network.inputs[0].shape)
    extents = ",".join(
        f"d{i}" if case.is_dynamic and i != 1 else str(n) for i, n in enumerate(shape)
    )
    results = ", ".join(f"{name}[] {result}" for result in network.results)
    body = "\n".join(f"{value} = {node}" for value, node in network.onnx.items())
    header = '<ir_version: 10, opset_import: ["": 22]>'
    model = onnx.parser.parse_model(f"{header} g ({name}[{extents}] x) => ({results}) {{{body}}}")
    arrays = {key: weight.numpy().astype(dtype) for key, weight in network.weights.items()}
    for key, values in network.constants.items():
        arrays[key] = np.array(values, np.float32 if isinstance(values[0], float) else np.int64)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(a, key) for key, a in arrays.items()
    )
    return model


def run_onnx(options, network, case):
    """ONNX Runtime lacks most ops in 16 bits, so it always computes in f32."""
    import convnd.onnx
    from onnx_graphs import run_in_onnx_runtime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail

    def by_name(arrays):
        return {f"result {i}": torch.from_numpy(a.astype(np.float64)) for i, a in enumerate(arrays)}

    proto, dtype, worst = write_onnx(network, case, case.type), TYPES[case.type][1], 0
    model = convnd.onnx.load(proto, target=options.target, chip=options.chip)
    for x, (exact, *rounded) in zip(network.inputs, estimate_rounding(network, case), strict=True):
        ours = model(x.numpy().astype(dtype))
        ours = ours if len(exact) > 1 else [ours]
        if any(array.dtype != dtype for array in ours):
            raise Failure(f"the results hold {[array.dtype for array in ours]}")
        try:
            expected = run_in_onnx_runtime(write_onnx(network, case, "f32"), {"x": x.numpy()})
            error = judge(by_name(ours), by_name(expected), exact, rounded, case)
        except (Fail, Mismatch):
            # ONNX Runtime infers some sizes of a resize wrongly, and its group norm loses digits
            # where the mean is far from 0.
            error = judge(by_name(ours), exact, exact, rounded, case)
        worst = max(worst, error)
    return worst


def run_streamed(model, x, r, options):
    """Chunks of the example's length take turns with any others, and with empty ones."""
    usual, parts, start = r.randint(1, 6), [], 0
    # The example tells which lengths the model takes.
    stream = convnd.torch.stream(model, x if r.random() < 0.3 else x[..., : x.shape[-1] % 24 or 24])
    while start < x.shape[-1]:
        size = r.choice([usual * stream.period, r.randint(0, 7)])
        parts.append(stream(x[..., start : start + size]))
        start += size
    return [torch.cat(pieces, -1) for pieces in zip(*parts, stream.flush(), strict=True)]


def run_tiled(model, x, r, options):
    """Asks for a share of the whole run's workspace, or else takes the least that there is."""
    limit = int(convnd.torch.compile(model, x, memory_limit=1 << 40).workspace_bytes * r.random())
    try:
        compiled = convnd.torch.compile(model, x, memory_limit=limit)
    except convnd.CompileError as error:
        if not (least := re.search(r"the least that can is (\d+) bytes", str(error))):
            raise
        limit = int(least[1])
        compiled = convnd.torch.compile(model, x, memory_limit=limit)
    if compiled.workspace_bytes > limit:
        raise Failure(f"the workspace has {compiled.workspace_bytes} bytes, over {limit}")
    return compiled(x)


def run_sharded(model, x, r, options):
    axis, freeze = r.choice([None, -1, -1, 2, 0]), r.random() < 0.5
    return convnd.torch.compile(model, group=options.group, axis=axis, freeze=freeze)(x)


IN_PARTS = {"stream": run_streamed, "tiles": run_tiled, "shards": run_sharded}


def run_in_parts(options, network, case):
    dtype, device = TYPES[case.type][0], "cuda" if options.target == "cuda" else "cpu"
    model = Model(network.get_function(), network.weights).to(device, dtype)
    x = network.inputs[0].to(device, dtype)

    def run(x):
        return IN_PARTS[case.route](model, x, network.r, options)

    with retarget(options):
        ours = evaluate(model, x, case, run)
    exact, *rounded = estimate_rounding(network, case)[0]
    return judge(ours, exact, exact, rounded, case)


def draw(options, number):
    """Routes, shapes and types take turns, so that a few draws cover them all."""
    r = random.Random(f"{options.seed}/{number}")
    turn, index = divmod(number, len(options.routes))
    case = SimpleNamespace(route=options.routes[index], is_dynamic=turn % 2 == 1)
    types = options.types or (["f16", "bf16"] if options.large else ["f32", "bf16", "f32", "f16"])
    case.type = types[(turn // 2 + index) % len(types)]
    case.is_training = case.route == "training"
    kind = Network
    if case.route in IN_PARTS:
        # A second length shows which extents are equal only by chance.
        case.is_dynamic = case.route == "stream"
        kind = LocalNetwork if case.is_dynamic else LongNetwork
    elif case.route != "onnx":
        case.has_autocast = case.type != "f32" and r.random() < 0.6
        case.is_channels_last = r.random() < 0.5
        case.is_frozen = not case.is_training and r.random() < 0.5
        # It does if no function takes any size. That happens on the tensors' own device.
        case.may_run_op_by_op = options.target in ("cpu", "cuda") and r.random() < 0.7
    network = kind(r, options.large, options.max_work, case.is_dynamic, case.is_training)
    # On a CPU, PyTorch has this pool only in 32 bits or more.
    if "avg_pool3d" in network.get_source() and case.route != "onnx" and options.target != "cuda":
        case.type, case.has_autocast = "f32", False
    # Every side starts from the same numbers.
    for tensor in (*network.inputs, *network.weights.values()):
        tensor.copy_(tensor.to(TYPES[case.type][0]))
    return network, case


def name_fusions(explanation):
    """What the kernels of convolutions do besides their products and their epilogues."""
    found = set()
    for kernel in explanation.kernels:
        found |= {part for part in ("prologue", "combine") if f"{part} =" in kernel.schedule}
        if follower := re.search(r" then (generic|reduce)?", kernel.key):
            found.add({"generic": "pool", "reduce": "norm", None: "second layer"}[follower[1]])
    return found


def check(options, number, runs=FEW_RUNS):
    """Gives the fusions that occurred, if this draw is one that looks for them."""
    warnings.filterwarnings("error", "ConvNd falls back")
    torch.backends.cudnn.allow_tf32 = False
    # Extents that happen to be equal at first would be compiled for as one.
    torch.fx.experimental._config.use_duck_shape = False
    network, case = draw(options, number)
    settings = ", ".join(f"{name}={value}" for name, value in vars(case).items())
    case.runs = runs
    if options.only is not None:
        shapes = {name: list(weight.shape) for name, weight in network.weights.items()}
        print(settings, [list(x.shape) for x in network.inputs], shapes, sep="\n")
        print(network.get_source(), flush=True)
    try:
        routes = {"onnx": run_onnx, **dict.fromkeys(IN_PARTS, run_in_parts)}
        errors, fusions = [], None

        def run():
            errors.append(routes.get(case.route, run_torch)(options, network, case))

        if options.explain_every and number % options.explain_every == 0:
            fusions = name_fusions(convnd.explain(run))
        else:
            run()
    except Exception as error:
        if isinstance(error, Mismatch) and runs < MANY_RUNS:
            return check(options, number, MANY_RUNS)
        if options.only is not None:
            raise
        reason = " ".join(str(error).split())[:400]
        raise Failure(f"{type(error).__name__}: {reason}\n    {settings}") from None
    if options.only is not None or options.verbose:
        print(f"{number}: the worst error is {errors[0]:.2f} of its bound; {settings}", flush=True)
    return fusions
