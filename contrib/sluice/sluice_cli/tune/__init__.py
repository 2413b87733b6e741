"""sluice tune: looks for parameter values that beat the present ones."""
