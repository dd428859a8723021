"""Exact inference: rows are planned into tapes, which kernels sweep forward and back."""
