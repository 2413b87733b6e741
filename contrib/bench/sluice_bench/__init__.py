"""The benchmark driver: runs the programs on each contender, and presents the results."""
