"""Network files, and the bridge to pgmpy."""
