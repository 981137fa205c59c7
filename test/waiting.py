"""Child processes, and waiting for things with a limit."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUPLID = sys.executable, "-m", "suplid_ros"
PATIENCE = 180  # Seconds. Only a failing test waits this long.


class Process:
    def __init__(self, *command, **options):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [str(part) for part in command], stdout=self._log, stderr=subprocess.STDOUT, **options
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def until(self, condition):
        """Fails if the process ends first."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.log
            assert self.popen.poll() is None or condition(), self.log
            time.sleep(0.02)

    def wait_for(self, text):
        self.until(lambda: text in self.log)

    def finish(self, signal_number=None):
        """Its exit status."""
        if signal_number:
            self.popen.send_signal(signal_number)
        return self.popen.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.finish(signal.SIGINT)
        finally:
            self.popen.kill()
