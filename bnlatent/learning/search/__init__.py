"""Looking for the best of many optima."""
