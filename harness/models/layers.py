"""Faster layers that compute what the model's own do."""

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from witbench.harness.models.devices import has_fast_bfloat16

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


def swap_layers(model: nn.Module) -> None:
    # An adapter that is still attached reads its base layers' weights.
    packs = not hasattr(model, "peft_config") and _can_pack(next(model.parameters()))
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if type(layer) is NewGELUActivation:
            model.set_submodule(name, nn.GELU("tanh"))
        elif packs and type(layer) is nn.Linear:
            model.set_submodule(name, PackedLinear(layer.weight.detach(), layer.bias))
        elif packs and type(layer) is Conv1D:
            model.set_submodule(name, PackedLinear(layer.weight.detach().T, layer.bias))


def _can_pack(weight: Tensor) -> bool:
    """Whether oneDNN has kernels for this device and dtype."""
    native = weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and has_fast_bfloat16(weight.device)
    )
    return native and weight.device.type == "cpu" and torch.backends.mkldnn.is_available()
