"""Software pipelining: overlapping the iterations of a loop, stage by stage.

`choose` picks stages, `check` says whether stages are legal, and `expand` writes the prologue,
the kernel and the epilogue. `stages` and `iterations` hold what those are written in terms of.
"""
