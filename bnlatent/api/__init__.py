"""What users hold, and the functions that make it. It lies above all that its methods call."""
