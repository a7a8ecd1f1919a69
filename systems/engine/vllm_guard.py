"""A script that runs a command, and ends it with all its workers when standard input closes.

The system closes that pipe however witbench ends, even by SIGKILL, which no handler would see.
"""

import os
import signal
import subprocess
import sys
import threading

GRACE_SECONDS = 15


def guard(command: list[str]) -> None:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def end_with_input() -> None:
        sys.stdin.read()
        server.terminate()
        threading.Event().wait(GRACE_SECONDS)
        server.kill()

    threading.Thread(target=end_with_input, daemon=True).start()
    server.wait()
    # The guard leads a process group of its own, which holds whatever the server left behind.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    guard(sys.argv[1:])
