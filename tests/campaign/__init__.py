"""Differential testing: random programs, changed in random ways, must keep their results.

`PYTHONPATH=tests python -m campaign` runs a campaign, and docs/reliability.md describes it.
"""
