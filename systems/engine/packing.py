"""Linear layers with their weights laid out once for the CPU's matrix kernels."""

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from witbench.harness.devices import has_fast_bfloat16

_TYPICAL_ROWS = 128


class PackedLinear(nn.Module):
    """A plain product lays its weights out anew on every call, which dominates small batches."""

    weight = None
    """T5 looks here for a dtype to cast to, and does without."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.packed, self.bias, "none", [], ""
        )
        return product


def pack_linear_layers(model: nn.Module) -> None:
    """Replace the layers in place, where oneDNN has kernels for this device and dtype."""
    sample = next(model.parameters())
    native = sample.dtype == torch.float32 or (
        sample.dtype == torch.bfloat16 and has_fast_bfloat16(sample.device)
    )
    if sample.device.type != "cpu" or not native or not torch.backends.mkldnn.is_available():
        return
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if type(layer) is nn.Linear:
            model.set_submodule(name, PackedLinear(layer.weight.detach(), layer.bias))
        elif type(layer) is Conv1D:
            model.set_submodule(name, PackedLinear(layer.weight.detach().T, layer.bias))
