"""A network and its rows as a factor graph: evidence, probes and components."""
