"""The largest inputs that are accepted. Each is far above the largest published network."""

NODES = 200_000
ARCS = 2_000_000
STATES = 10_000_000
"""Over all the nodes of a network."""
TABLE_CELLS = 50_000_000
"""Over all the tables that a file gives."""
FILE_BYTES = 256 * 2**20
NESTING = 100
ALIASED_VALUES = 10_000_000
