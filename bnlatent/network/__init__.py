"""The immutable network, its declaration and its parameter count."""
