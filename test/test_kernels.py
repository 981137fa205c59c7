"""Each Triton kernel against its torch step: on a GPU if there is one, else in the interpreter."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import skimage
import torch
import torch.nn.functional as F

from suplid_ros.scoring.colour import resized_lab
from suplid_ros.scoring.neighbours import summarise_nearest
from suplid_ros.scoring.pooling import pool_grid
from suplid_ros.scoring.refinement import share
from suplid_ros.scoring.resampling import source_lines
from suplid_ros.scoring.residuals import add_and_norm, linear_gelu
from suplid_ros.scoring.slic import slic

triton = pytest.importorskip("triton")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PHOTO = torch.from_numpy(skimage.data.astronaut()[40:200, 120:300])


KERNELS = {
    resized_lab: {"_resized_lab"},
    slic: {"_assign", "_move_centres"},
    pool_grid: {"_pool"},
    summarise_nearest: {"_summarise"},
    share: {"_share"},
    add_and_norm: {"_add_and_norm"},
}
EVERY_KERNEL = set().union(*KERNELS.values())


@pytest.fixture(autouse=True)
def kernels_on(monkeypatch):
    monkeypatch.setenv("SUPLID_TRITON", "1")


@contextmanager
def launching(expected):
    """Fails unless just these kernels are launched. Without one, torch would agree with itself."""
    interface, launched = triton.runtime.KernelInterface, set()
    with_grid = interface.__getitem__

    def noted(kernel, grid):
        launched.add(kernel.fn.__name__)
        return with_grid(kernel, grid)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interface, "__getitem__", noted)
        yield
    assert launched == expected


def both(step, *arguments):
    """The kernel's result and the torch step's, on the CPU."""
    moved = [part.to(DEVICE) if torch.is_tensor(part) else part for part in arguments]
    with launching(KERNELS[step]):
        twin = step(*moved)
    twin = twin.cpu() if torch.is_tensor(twin) else tuple(part.cpu() for part in twin)
    with launching(set()):
        return twin, step.__wrapped__(*arguments)


def plain_lab(size):
    return resized_lab.__wrapped__(PHOTO, size)


@pytest.mark.parametrize(
    ("crop", "size"), [((160, 180), (40, 56)), ((7, 5), (12, 8)), ((1, 1), (4, 4))]
)
def test_lab(crop, size):
    torch.testing.assert_close(
        *both(resized_lab, PHOTO[: crop[0], : crop[1]], size), atol=0.02, rtol=0
    )


@pytest.mark.parametrize(("rows", "columns", "cell"), [(5, 7, 8), (6, 3, 4), (1, 1, 8), (1, 9, 4)])
def test_slic(rows, columns, cell):
    twin, plain = both(slic, plain_lab((rows * cell, columns * cell)), cell, 4.0, 3)
    assert (twin == plain).float().mean() > 0.995  # Rounding settles the odd near tie otherwise.


@pytest.mark.parametrize(
    ("shape", "cell", "aligned", "dtype"),
    [
        ((4, 5, 192), 8, False, torch.float32),
        ((21, 30, 304), 8, True, torch.float16),
        ((1, 1, 3), 4, False, torch.float32),
        ((40, 3, 20), 4, True, torch.float32),
    ],
)
def test_pooling(shape, cell, aligned, dtype):
    lab = plain_lab((3 * cell, 4 * cell))
    labels = slic.__wrapped__(lab, cell, 4.0, 3)
    labels[labels == 0] = 1  # An empty superpixel.
    lines = source_lines(labels.shape, shape, aligned)
    twin, plain = both(pool_grid, torch.randn(shape).to(dtype), lab, labels, cell, lines)
    torch.testing.assert_close(twin, plain, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("statistic", ["lid", "distance", "mean"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("count", "k"), [(7600, 400), (38_000, 2000), (190, 10), (3, 2)])
def test_nearest(statistic, weighted, count, k):
    cosines = F.normalize(torch.randn(3, 24)) @ F.normalize(torch.randn(count, 24)).T
    cosines[1, : count // 30 + 1] = 1  # Duplicates.
    cosines = cosines.half() if k >= 100 else cosines
    weights = 2 + torch.rand(count)
    gain, bias = (2 * weights, 1 + weights**2) if weighted else (2.0, 2.0)
    cosines = F.pad(cosines, (0, 5), value=1)[:, :count]  # Padded, as a search leaves them.
    twin, plain = both(summarise_nearest, cosines, gain, bias, k, statistic, weighted, 1e-4)
    torch.testing.assert_close(twin, plain, atol=0, rtol=2e-3)


def test_nearest_when_all_are_equally_far():
    torch.testing.assert_close(
        *both(summarise_nearest, torch.zeros(2, 50), 2.0, 2.0, 9, "lid", False, 1e-6)
    )


@pytest.mark.parametrize(("lattice", "depth"), [((9, 14), 64), ((1, 1), 64), ((3, 5), 304)])
def test_refinement(lattice, depth):
    count = lattice[0] * lattice[1]
    appearance, colours = (
        F.normalize(1 + 0.3 * torch.randn(count, depth)),
        12 + torch.randn(count, 3),
    )
    sizes = (torch.arange(count) % 7 != 3).float()
    torch.testing.assert_close(
        *both(share, torch.randn(count), appearance, colours, sizes, lattice, 4, 0.06),
        atol=0.01,
        rtol=0,
    )


@pytest.mark.parametrize(
    ("count", "width", "dtype"),
    [(7, 384, torch.float16), (1, 1536, torch.float16), (8, 64, torch.float32)],
)
def test_the_residual_sum_and_its_norm(count, width, dtype):
    tokens, branch = (3 + 20 * torch.randn(2, count, width)).to(DEVICE, dtype)
    weight, bias = torch.randn(2, width).to(DEVICE, dtype)
    total = tokens.float() + branch.float()
    with launching(KERNELS[add_and_norm]):
        normed = add_and_norm(tokens, branch, weight, bias, 1e-6)
    expected = F.layer_norm(total, [width], weight.float(), bias.float(), 1e-6)
    torch.testing.assert_close(tokens, total.to(dtype))
    torch.testing.assert_close(normed, expected.to(dtype), atol=2e-3, rtol=2e-3)


def test_gelu_inside_the_product():
    inputs, weight = torch.randn(2, 48, 16, device=DEVICE)
    bias = torch.randn(48, device=DEVICE)
    expected = F.gelu(inputs @ weight.T + bias)
    torch.testing.assert_close(linear_gelu(inputs, weight, bias), expected, atol=2e-3, rtol=0)


def test_a_whole_frame(monkeypatch):
    from suplid_ros import Detector

    from making import horse

    monkeypatch.setenv("SUPLID_TRITON", "0")
    detector = Detector(N=30, input_size=70)
    plain = detector.detect(horse(width=224)[0]).score
    detector.runner.free_memory()
    monkeypatch.setenv("SUPLID_TRITON", "1")
    with launching(EVERY_KERNEL):
        assert abs(detector.detect(horse(width=224)[0]).score - plain).mean() < 0.01


@pytest.mark.slow
def test_every_kernel_compiles_for_real_gpus():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    script = Path(__file__).with_name("compile_kernels.py")
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=550
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert set(done.stdout.split()) == EVERY_KERNEL
