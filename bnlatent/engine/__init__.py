"""Inference: from parameters to likelihoods, expected counts and posteriors."""
