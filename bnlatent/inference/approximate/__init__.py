"""Mean-field and Gibbs inference, for posteriors that are too large to compute exactly."""
