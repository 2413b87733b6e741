"""sluice verify."""
