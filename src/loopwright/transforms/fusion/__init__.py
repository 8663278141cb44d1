"""Fusion: running two loops as one, so that what they share is used while it is near."""
