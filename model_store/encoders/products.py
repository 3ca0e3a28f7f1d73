"""Matrix products on a CPU, at three precisions, and the choice between them."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Product = Callable[[Tensor, Tensor], Tensor]  # (x, base) -> base + x @ weight.T

# The largest `int8_error` at which no mood should move by 0.01: the worst mood moves about 1.4 times that error.
_TOLERATED = 0.004
_BFLOAT16_GAIN = 6  # how much smaller its errors are than those of 8-bit integers
_USUAL_ROWS = 64  # a hint for the layout, which serves any number


def quickest_product(int8_error: float | None) -> Callable[[Tensor], Product]:
    """The quickest kind of product that this processor has and that leaves a model's moods nearly unchanged.

    `int8_error` is how far `in_int8` moves that model's log-odds, as training measured it. None means no rounding.
    """
    if int8_error is None:
        return exact
    if int8_error <= _TOLERATED and has_int8():
        return in_int8
    if int8_error <= _TOLERATED * _BFLOAT16_GAIN and torch.cpu._is_avx512_bf16_supported():
        return in_bfloat16
    return exact


def has_int8() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def exact(weight: Tensor) -> Product:
    columns = weight.T.contiguous()
    return lambda x, base: torch.addmm(base, x, columns)


def in_bfloat16(weight: Tensor) -> Product:
    rounded = weight.bfloat16()
    return lambda x, base: base + functional.linear(x.bfloat16(), rounded)


def packed_linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """`functional.linear` in bfloat16, which would lay the weight out for oneDNN anew on every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


def in_int8(weight: Tensor) -> Product:
    """Each row of `x` has a scale of its own, so that no piece affects another."""
    # With weights of 7 bits, the 16-bit sums of a processor without VNNI cannot overflow.
    steps = weight.abs().amax(1).clamp(1e-12) / 64
    whole = (weight / steps[:, None]).round()
    packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
    # `x` is rounded to bytes centred on 128. Correct for that once here, or oneDNN would do so on every call.
    offset, zeros = -128 * whole.sum(1) * steps, torch.zeros(len(weight), dtype=torch.long)

    def product(x: Tensor, base: Tensor) -> Tensor:
        scales = x.abs().amax(1, keepdim=True).clamp_(1e-12).div_(127)
        rounded = (x / scales).add_(128.5).to(torch.uint8)
        unscaled = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, packed, steps, zeros, offset, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(base, unscaled, scales, out=unscaled)

    return product
