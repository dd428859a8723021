"""The EM step, and the acceleration, search and labelling around it."""
