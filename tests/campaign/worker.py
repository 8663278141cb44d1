"""Cases run in a child process, so that a crash or a hang is a failure like any other."""

import gc
import multiprocessing
import signal

from .trial import Verdict, try_case

CPU_SECONDS = 30  # for one case
IDLE_SECONDS = 900  # for one that waits for ever, and so uses none
CASES = 1000  # for one child, which bounds what LLVM and isl can hoard


class Worker:
    def __init__(self):
        self.child, self.pipe, self.count = None, None, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def __call__(self, case):
        if self.count == CASES:
            self.stop()
        if not self.child:
            context = multiprocessing.get_context("fork")
            self.pipe, far_end = context.Pipe()
            self.child = context.Process(target=_serve, args=(far_end, self.pipe), daemon=True)
            self.child.start()
            far_end.close()
        self.count += 1
        self.pipe.send(case)
        try:
            if self.pipe.poll(IDLE_SECONDS):
                return self.pipe.recv()
            kind = "hang"
        except EOFError:
            self.child.join()
            code = self.child.exitcode
            kind = "hang" if code == -signal.SIGPROF else f"crash with status {code}"
        self.stop()
        return Verdict(kind=kind, failure=kind)

    def stop(self):
        if self.child:
            self.child.kill()
            self.child.join()
            self.pipe.close()
        self.child, self.count = None, 0


def _serve(pipe, parents_end):
    parents_end.close()
    gc.freeze()
    gc.set_threshold(100_000)  # the IR is all cycles, and most of it lives as long as its case
    while True:
        case = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # whose signal ends the process
        pipe.send(try_case(case))
