"""The questions that users ask of a network with tables."""
