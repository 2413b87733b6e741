"""sluice doctor: gathers facts from the hosts, judges them, and says how to mend faults."""
