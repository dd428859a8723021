"""Pictures, each a function that takes and returns matplotlib axes."""
