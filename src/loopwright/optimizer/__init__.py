"""Chooses the steps that make a nest fast, from a cost model and with no trial runs."""
