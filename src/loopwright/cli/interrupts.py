"""Makes Ctrl-C prompt even inside LLVM, where Python cannot raise KeyboardInterrupt."""

from __future__ import annotations

import os
import signal
import threading
import time

GRACE = 1.0  # seconds for the ordinary way out, which also removes temporary files


def exit_soon_after_ctrl_c(status: int) -> None:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)

    def watch() -> None:
        while signal.SIGINT not in os.read(reader, 64):
            pass
        time.sleep(GRACE)
        os._exit(status)

    threading.Thread(target=watch, name="ctrl-c", daemon=True).start()
