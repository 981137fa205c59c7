"""Build each kernel for Turing, Jetson Orin and Hopper in place of launching it. Needs no GPU."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from suplid_ros.scoring.kernels import colour, neighbours, pooling, refinement, residuals, slic
from suplid_ros.scoring.types import Line, Lines

POINTERS = {torch.uint8: "*u8", torch.int32: "*i32", torch.float16: "*fp16", torch.float32: "*fp32"}


def build(kernel, *arguments, grid, warmup, **options):
    signature, constants = {}, {}
    for parameter, value in zip(kernel.params, arguments, strict=True):
        if parameter.is_constexpr:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
        elif torch.is_tensor(value):
            signature[parameter.name] = POINTERS[value.dtype]
        else:
            signature[parameter.name] = "fp32" if isinstance(value, float) else "i32"
    for architecture in architectures:
        target = GPUTarget("cuda", architecture, 32)
        assert triton.compile(ASTSource(kernel, signature, constants), target, options).asm["cubin"]
    print(kernel.__name__)


def launch_all(side, rows, gain, statistic):
    count = side * side
    lab = colour.resized_lab(torch.zeros(side, side, 3, dtype=torch.uint8), (8 * side, 8 * side))
    labels = slic.slic(lab, 8, 4.0, 2)
    pooling.pool_grid(
        torch.zeros(side, side, 192).half(), lab, labels, 8, Lines(Line(0.5, 0.1), Line(0.5, 0.1))
    )
    neighbours.summarise_nearest(
        torch.zeros(2, rows).half(), gain, gain, 400, statistic, side == 1, 1e-4
    )
    tokens = torch.zeros(count, 384).half()
    residuals.add_and_norm(tokens, tokens, tokens[0], tokens[0], 1e-6)
    vector = torch.zeros(count)
    refinement.share(
        vector, torch.zeros(count, 64), torch.zeros(count, 3), vector, (side, side), 4, 0.06
    )


triton.JITFunction.run = build
architectures = (87, 90)
launch_all(5, 7600, 2.0, "lid")
architectures = (75,)
launch_all(1, 38_000, torch.zeros(38_000), "distance")
