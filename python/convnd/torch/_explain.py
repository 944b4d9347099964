# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""convnd.torch.explain, which also takes models that are not compiled yet."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _explain
from ._stored import StoredModel
from ._whole import CompiledModel, compile


def _is_compiled(model: Any) -> bool:
    from torch._dynamo import OptimizedModule

    if isinstance(model, torch.nn.Module):
        return any(isinstance(m, OptimizedModule) or m._compiled_call_impl for m in model.modules())
    is_whole = isinstance(model, CompiledModel | StoredModel)
    return is_whole or hasattr(model, "_torchdynamo_orig_callable")


def as_compiled(model: Any) -> Callable[..., Any]:
    return model if _is_compiled(model) else compile(model)


def explain(model: Any, /, *inputs: Any, **keywords: Any) -> _explain.Explanation:
    """As `convnd.explain`. What neither compiler has compiled goes to `convnd.torch.compile`."""
    return _explain.explain(as_compiled(model), *inputs, **keywords)
