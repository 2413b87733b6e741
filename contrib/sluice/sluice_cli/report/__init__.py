"""sluice report: reads what jobs left in a folder, and explains it."""
