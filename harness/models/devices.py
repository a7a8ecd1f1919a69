"""The device to compute on, and the number format it is fast in."""

import torch

from witbench.harness.errors import UserError, first_line

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def pick_device(requested: str | None = None) -> torch.device:
    if requested is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=requested).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(
            f"Cannot use the device {requested!r} ({first_line(error)}). Try `cpu`."
        ) from None


def pick_dtype(device: torch.device, requested: str | None = None) -> torch.dtype:
    if requested is None:
        return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    if requested not in DTYPES:
        raise UserError(f"There is no dtype {requested!r}. Choose from: {', '.join(DTYPES)}.")
    return DTYPES[requested]


def has_fast_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has bfloat16 instructions. Emulation is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
