"""Mean field and Gibbs sampling, for posteriors that are too large to sum over."""
