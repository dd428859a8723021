"""Judging fitted networks."""
