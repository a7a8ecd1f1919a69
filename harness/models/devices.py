"""The device to compute on, and the number format it is fast in."""

import os

import torch

from witbench.harness.errors import UserError, first_line

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

_OVERFLOW_FLOAT16 = ("t5", "mt5", "gemma2", "gemma3", "qwen2")
"""The model types, by their first letters, whose activations can be too large for float16."""


def pick_device(requested: str | None = None) -> torch.device:
    if requested is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=requested).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"Cannot use the device {requested!r} ({first_line(error)}). Try `cpu`."
        ) from None


def pick_dtype(
    device: torch.device, requested: str | None = None, model_type: str = ""
) -> torch.dtype:
    """Choose the format to run a model in. An accelerator gets 16 bits, as its memory is scarce."""
    if requested is None:
        if has_fast_bfloat16(device):
            return torch.bfloat16
        if device.type == "cpu":
            return torch.float32
        suits_float16 = device.type == "cuda" and not model_type.startswith(_OVERFLOW_FLOAT16)
        return torch.float16 if suits_float16 else torch.bfloat16
    if requested not in DTYPES:
        raise UserError(f"There is no dtype {requested!r}. Choose from: {', '.join(DTYPES)}.")
    return DTYPES[requested]


def pick_training_dtype(
    device: torch.device, requested: str | None = None, *, frozen_base: bool = False
) -> torch.dtype:
    """Choose the format to train in. It is never float16, in which gradients vanish.

    A frozen base is held in this format, so on an accelerator it gets bfloat16 even if emulated.
    """
    if requested is not None:
        return pick_dtype(device, requested)
    halves = has_fast_bfloat16(device) or (frozen_base and device.type != "cpu")
    return torch.bfloat16 if halves else torch.float32


def total_memory(device: torch.device) -> int:
    """Give the bytes of one GPU, or else those of the main memory, which a Mac's GPU shares."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(0).total_memory)
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has bfloat16 instructions. Emulation is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
