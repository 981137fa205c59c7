"""Tuning for the processes that are wholly ours: the node and the commands."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
SPINS = 3000  # GNU OpenMP's own is 300,000.


def tune_process() -> None:
    """Call before torch is imported."""
    # A torch thread spins while it waits for the others. On a machine with other work, a long
    # spin takes the very core that it is waiting for, and frames take far longer.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPINS))
        os.environ.setdefault("KMP_BLOCKTIME", "0")  # For LLVM's OpenMP, as in conda's torch.
    # Our kernels were checked with fused multiply-adds, which Triton 3.10 is to turn off.
    os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
    # glibc would hand each frame's buffers back to the kernel, and faulting their pages in again
    # costs more than copying the frame.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
