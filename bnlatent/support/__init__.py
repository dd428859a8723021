"""Plumbing that every layer may use: errors, files, threads and compilation."""
