"""Linear and convolutional layers for inference. Every call to PyTorch's private oneDNN operators is here."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from polyvec.nets.runtime import Runtime

# A configuration's name for an activation, and PyTorch's name for that approximation of GELU.
GELUS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}


def can_pack(runtime: Runtime, dtype: torch.dtype) -> bool:
    is_fast = runtime.cpu_bfloat16 or (runtime.on_cpu and dtype == torch.float32)
    return is_fast and bool(torch.cpu.get_capabilities().get("avx2")) and torch.backends.mkldnn.is_available()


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
        self.packed = can_pack(runtime, self.dtype)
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


class Convolution:
    """A convolution with the normalisation after it folded in, and then a sum and a ReLU in the same pass."""

    def __init__(self, layer: nn.Conv2d, norm: Any, runtime: Runtime) -> None:
        self.dtype = runtime.dtype
        scale = norm.weight * (norm.running_var + getattr(norm, "eps", 1e-5)).rsqrt()
        shift = norm.bias + scale * ((0 if layer.bias is None else layer.bias) - norm.running_mean)
        self.weight, self.bias = (
            runtime.place(own.detach()) for own in (layer.weight * scale[:, None, None, None], shift)
        )
        self.shape: Any = layer.padding, layer.stride, layer.dilation, layer.groups
        self.packed = can_pack(runtime, self.dtype)
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_convolution_weight(
                self.weight, *self.shape, [1, layer.in_channels, 64, 64]
            )

    def __call__(self, x: Tensor, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        x = x.to(self.dtype, memory_format=torch.channels_last)
        if not self.packed:
            padding, stride, *others = self.shape
            x = functional.conv2d(x, self.weight, self.bias, stride, padding, *others)
            x = x if residual is None else x + residual
            return x.relu_() if relu else x
        fused = torch.ops.mkldnn._convolution_pointwise
        if residual is None:
            return fused(x, self.weight, self.bias, *self.shape, "relu" if relu else "none", [], "")
        return fused.binary(
            x, residual, self.weight, self.bias, *self.shape, "add", None, "relu" if relu else None, [], None
        )
