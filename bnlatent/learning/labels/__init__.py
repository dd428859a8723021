"""Giving hidden states their names."""
