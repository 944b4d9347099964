# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""convnd.torch.stream, which feeds chunks to the step that `--convnd-stream` derives."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

from .. import _files
from .._function import transform
from .._layout import dense_strides
from .._session import CompileError
from ._export import write_object
from ._kind import is_capturing
from ._lower import get_tensors
from ._sizes import is_dynamic
from ._standalone import Launcher, Standalone, find_frozen, make_zeros, read_attribute
from ._strides import find_tensor_orders
from ._whole import compile

# The model is traced for a signal that is this much longer than the example, so that no layer's
# input is short. Usual strides divide it, so a model that takes the example takes that too.
_LONG = 2**9 * 3**2 * 5 * 7


class Stream:
    """Call it with each chunk, and then `flush`. Joined, the results are the model's.

    A *frame* is `period` elements of the input. The results lag by `latency` elements of the
    input, which are `delays` elements of each result.
    """

    def __init__(self, model: Any, example: Tensor, axis: int, fast_math: bool) -> None:
        if not isinstance(example, Tensor):
            raise TypeError(f"example must be a torch.Tensor, not {type(example).__name__}")
        if not -example.ndim <= axis < example.ndim:
            raise ValueError(f"axis is {axis}, but the example has rank {example.ndim}")
        self.axis, self._fast_math = axis % example.ndim, fast_math
        self._empty = example.detach().narrow(self.axis, 0, 0).clone()
        self._order = find_tensor_orders(example)[0]
        self._trace(model, example.shape[self.axis] + _LONG)

        text = self._derive(self._text, 0)
        (self._plan,) = read_attribute(text, "convnd.stream")
        self.period: int = self._plan["period"]
        self.delays: list[int] = self._plan["delays"]
        self._rates: list[int] = self._plan["rates"]
        self.latency = max(
            -(-delay * self.period // rate)
            for delay, rate in zip(self.delays, self._rates, strict=True)
        )
        # The example's length has a step of its own, and all others share the step for 0.
        self._usual = max(example.shape[self.axis] // self.period, 1) * self.period
        step = self._compile(self._usual)
        self._steps = {self._usual: step}
        first = len(self._get_arguments(self._empty)) + 1
        self._state = [make_zeros(port, example.device) for port in step.function.inputs[first:]]
        self._nothing = [
            make_zeros(port, example.device).narrow(dim, 0, 0)
            for port, dim in zip(step.function.results, self._plan["result_dims"], strict=False)
        ]
        # The frames that a signal starts with, which `_note_capture` raises.
        self._head_start = 0
        self._pending, self._frames, self._has_ended = self._empty, 0, False

    def _imitate(self, length: int) -> Tensor:
        """A signal that can be traced, and takes no memory."""
        from torch._subclasses import FakeTensorMode

        shape, like = tuple(self._get_shape(length)), self._empty
        strides = dense_strides(shape, self._order)
        with FakeTensorMode():
            return torch.empty_strided(shape, strides, dtype=like.dtype, device=like.device)

    def _get_shape(self, length: int) -> list[int]:
        return [length if dim == self.axis else n for dim, n in enumerate(self._empty.shape)]

    def _trace(self, model: Any, length: int) -> None:
        def keep(module: torch.fx.GraphModule) -> Any:
            self._program = Standalone(module, len(self._weights.get_tensors()), "a stream")
            return make_boxed_func(module)

        from torch._functorch.aot_autograd import make_boxed_func

        compiled = compile(model, dynamic=self.axis)
        self._weights, self._traced_length = compiled._state, length
        self._traced = compiled._trace(None, *tree_flatten(((self._imitate(length),), {})), keep)
        self._length: Any = self._program.inputs[0].shape[self.axis]
        if not is_dynamic(self._length):
            raise CompileError(
                "a stream needs a model that takes any length, but this one fixes it"
            )
        self._constants = self._program.draw()
        self._frozen = [*find_frozen(self._get_arguments(self._empty)[1:], first=1)]
        self._text = self._program.lower(self._frozen)

    def _derive(self, text: str, chunk: int) -> str:
        order = self._program.orders[0]
        options = f"axis={order.index(self.axis)} batch={order.index(0)} chunk={chunk}"
        return transform(text, f"convnd-canonicalize,cse,convnd-stream{{{options}}}")

    def _get_arguments(self, chunk: Tensor) -> list[Any]:
        return [chunk, *self._weights.get_tensors(), *self._constants]

    def _compile(self, chunk: int) -> Launcher:
        arguments = self._get_arguments(self._empty)
        return Launcher(
            self._derive(self._text, chunk),
            self._empty.device,
            {i: arguments[i] for i in self._frozen},
            dict(enumerate(self._program.orders)),
            fast_math=self._fast_math,
        )

    def _get_step(self, chunk: int) -> Launcher:
        key = chunk if chunk == self._usual else 0
        if key not in self._steps:
            if is_capturing():
                raise RuntimeError("a new length needs a call outside the capture of a CUDA graph")
            self._steps[key] = self._compile(key)
        return self._steps[key]

    def _run(self, chunk: Tensor, real: int) -> list[Tensor]:
        """Runs whole frames, of which `real` elements are the signal's."""
        size = chunk.shape[self.axis]
        if not size:
            return self._nothing
        results = self._get_step(size)([*self._get_arguments(chunk), real, *self._state])
        ready = []
        for y, dim, rate, delay in zip(
            results, self._plan["result_dims"], self._rates, self.delays, strict=False
        ):
            early = min(max(delay - self._frames * rate, 0), y.shape[dim])
            ready.append(y.narrow(dim, early, y.shape[dim] - early) if early else y)
        self._frames += size // self.period
        return ready

    def _finish(self, stored: Sequence[Tensor]) -> Any:
        return tree_unflatten(self._program.get_outputs(stored), self._traced.form.results)

    def __call__(self, chunk: Tensor) -> Any:
        """Gives the elements of the results that have become known, which may be none."""
        like = self._empty
        if not isinstance(chunk, Tensor) or (chunk.dtype, chunk.device) != (
            like.dtype,
            like.device,
        ):
            raise TypeError(f"a chunk must be a tensor of {like.dtype} on {like.device}")
        if chunk.ndim != like.ndim or [*chunk.shape] != self._get_shape(chunk.shape[self.axis]):
            raise ValueError(
                f"a chunk of shape {[*chunk.shape]} differs from the example off axis {self.axis}"
            )
        self._check_open()
        if chunk.is_cuda and is_capturing():
            self._note_capture(chunk)
        chunk, pending = chunk.detach(), self._empty
        if self._pending.shape[self.axis]:
            chunk = torch.cat([self._pending, chunk], self.axis)
        if rest := chunk.shape[self.axis] % self.period:
            chunk, pending = chunk.split([chunk.shape[self.axis] - rest, rest], self.axis)
            pending = pending.clone()
        results = self._run(chunk, chunk.shape[self.axis])
        self._pending = pending
        return self._finish(results)

    def _note_capture(self, chunk: Tensor) -> None:
        """Replays cannot be counted, so from now on the zeros before a signal are not dropped."""
        if self._pending.shape[self.axis] or chunk.shape[self.axis] % self.period:
            raise ValueError(f"a CUDA graph needs chunks that are multiples of {self.period}")
        self._head_start = -(-self.latency // self.period)
        self._frames = max(self._frames, self._head_start)

    def _check_open(self) -> None:
        if self._has_ended:
            raise RuntimeError("the signal has ended; call reset() to start another")

    def flush(self) -> Any:
        """Ends the signal, and gives the rest of the results."""
        self._check_open()
        rest = self._pending.shape[self.axis]
        # A long signal ends in the same way, and is what was traced.
        frames = self._traced_length // self.period
        length = frames * self.period + rest
        if not self._traced.accepts([self._imitate(length)]):
            raise ValueError(
                f"the model treats a length of {self._frames * self.period + rest} otherwise than "
                "the example's, or does not take it; give an example of such a length"
            )
        counts, needed = [], 0
        for y, order, dim, rate, delay in zip(
            get_tensors(self._program.results),
            self._program.result_orders,
            self._plan["result_dims"],
            self._rates,
            self.delays,
            strict=True,
        ):
            extent: Any = y.shape[order[dim]]
            end = int(extent.node.expr.subs(self._length.node.expr, length)) - frames * rate
            counts.append(max(end + min(delay, self._frames * rate), 0))
            needed = max(needed, -(-(end + delay) // rate) if counts[-1] else 0)
        parts = [self._nothing]
        if needed:
            # Whole chunks of the usual length spare a compilation.
            size = self._usual
            tail = self._empty.new_zeros(self._get_shape(-(-needed * self.period // size) * size))
            tail.narrow(self.axis, 0, rest).copy_(self._pending)
            for i, chunk in enumerate(tail.split(size, self.axis)):
                parts.append(self._run(chunk, rest - i * size))
        self._has_ended = True
        dims = self._plan["result_dims"]
        return self._finish(
            [
                torch.cat(pieces, dim).narrow(dim, 0, count)
                for *pieces, dim, count in zip(*parts, dims, counts, strict=True)
            ]
        )

    def reset(self, index: int | Sequence[int] | None = None) -> None:
        """Starts a new signal, in the whole batch or in the elements that `index` names.

        In those elements' results, the new signal starts where the old one's input would have
        put its next element. What the old signal still owed, at most `delays` elements, is zeros.
        """
        if index is None:
            for state in self._state:
                state.zero_()
            self._pending, self._frames, self._has_ended = self._empty, self._head_start, False
            return
        self._check_open()
        chosen = [*map(operator.index, index if isinstance(index, Sequence) else [index])]
        if "state_batch_dims" not in self._plan:
            raise ValueError("the model does not keep the elements of a batch apart")
        if not all(-len(self._empty) <= i < len(self._empty) for i in chosen):
            raise IndexError(f"index is {index}, but the batch has {len(self._empty)} elements")
        if self._pending.shape[self.axis]:
            raise ValueError(f"one element can only start again after a multiple of {self.period}")
        for state, dim in zip(self._state, self._plan["state_batch_dims"], strict=True):
            for i in chosen:
                state.select(dim, i).zero_()

    def source(self, chunk: int = 0) -> str:
        """The step as MLIR that holds the weights, for chunks of this length or of any."""
        weights = self._get_arguments(self._empty)[1:]
        return self._derive(self._program.lower(embedded=weights), chunk)

    def export(self, path: _files.FilePath, chunk: int = 0, *, chip: str | None = None) -> None:
        """Writes `source(chunk)` as an object for C, as `convnd.torch.export` does."""
        write_object(self.source(chunk), self._empty.new_empty(1), path, chip, self._fast_math)


def stream(model: Any, example: Tensor, axis: int = -1, *, fast_math: bool = False) -> Stream:
    """Derives the state that runs a module, a function or an ExportedProgram chunk by chunk.

    Chunks have the shape of `example`, except along `axis`. Its own length is the fastest.
    """
    return Stream(model, example, axis, fast_math)
