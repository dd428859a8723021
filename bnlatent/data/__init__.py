"""Frames and files to coded, weighted rows."""
