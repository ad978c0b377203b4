"""What two or more services need: contracts, the bus, the workspace, records and the model client."""
