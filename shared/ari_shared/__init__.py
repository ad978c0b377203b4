"""What two or more services need: contracts, the bus, the workspace, records and the model client.

Internal: any release may change it. The public Python module is `ari.client`.
"""
