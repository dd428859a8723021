"""All the tables of a fit as one vector, with its constraints, priors and coordinates."""
