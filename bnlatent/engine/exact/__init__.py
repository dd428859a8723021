"""Variable elimination, planned row by row and run by compiled sweeps."""
