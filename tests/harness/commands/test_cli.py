import subprocess
import sys

ON_A_FULL_DISK = """
import resource, sys
from witbench.harness.commands.cli import main
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.exit(main())
"""


def test_a_full_disk_ends_in_one_line():
    line = [sys.executable, "-c", ON_A_FULL_DISK, "generate", "control/echo", "Why?"]
    done = subprocess.run(line, capture_output=True, text=True)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, "too large" in message) == (2, True)
