"""A linear layer for inference. Every call to PyTorch's private oneDNN operators is here."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from polyvec.nets.runtime import Runtime

# A configuration's name for an activation, and PyTorch's name for that approximation of GELU.
GELUS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}


class Linear(nn.Module):
    """`activation(x @ weight.T + bias) + residual`, in one pass where oneDNN can run it.

    The weight is rearranged once into oneDNN's blocks instead of at every call. In float32 this
    also avoids MKL, which runs at less than half speed on AMD processors.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        runtime: Runtime,
        activation: str = "",
        *,
        exact: bool = False,
    ) -> None:
        """An `exact` layer works in float32, whatever the runtime's precision."""
        super().__init__()
        self.dtype = torch.float32 if exact else runtime.dtype
        self.gelu = GELUS[activation] if activation else None
        self.bias = None if bias is None else bias.to(runtime.device, self.dtype, copy=True)
        self.weight = weight.to(runtime.device, self.dtype)
        cpu_float32 = runtime.on_cpu and self.dtype == torch.float32
        on_x86 = torch.cpu.get_capabilities().get("avx2", False)
        self.packed = (
            (runtime.cpu_bfloat16 or cpu_float32) and on_x86 and torch.backends.mkldnn.is_available()
        )
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, runtime.batch_tokens)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x.to(self.dtype)
        if not self.packed:
            x = functional.linear(x, self.weight, self.bias)
            x = functional.gelu(x, approximate=self.gelu) if self.gelu else x
        elif residual is not None and residual.dtype == self.dtype and not self.gelu:
            return torch.ops.mkldnn._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")
        else:
            fused = "gelu" if self.gelu else "none"
            x = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, fused, [], self.gelu or "")
        return x if residual is None else x + residual
