"""Scheduling problems, their solvers and their verifier. Nothing here knows about loop IR."""
