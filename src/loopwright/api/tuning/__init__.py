"""Choosing a schedule by measurement."""
