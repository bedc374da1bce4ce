"""The `ring2` process."""

import gc
import os

from ring2_harness.cli import main


def run() -> None:
    # We do no linear algebra, and NumPy's idle threads for it would spin on the core that the scan needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The process is short, and searching for cycles while it starts and ends takes a tenth of a small audit.
    gc.disable()
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
