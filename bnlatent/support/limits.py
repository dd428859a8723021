"""The largest inputs that are accepted. Each is far above the largest published network."""

NODES = 200_000
ARCS = 2_000_000
NUMBERED_STATES = 1_000_000
"""Of one node that gives only their number."""
STATES = 5_000_000
TABLE_CELLS = 20_000_000
"""Over all the tables that a file gives."""
FILE_BYTES = 128 * 2**20
NESTING = 100
ALIASED_VALUES = 10_000_000

DATA_BYTES = 2 * 2**30
DATA_CELLS = 2_000_000_000
WORKBOOK_BYTES = 2**30
WORKBOOK_CELLS = 30_000_000
