"""Every operation, and the data that services exchange or store. `operations.catalogue` finds them here."""
