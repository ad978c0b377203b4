"""What a run found, as the facts that a paper may state."""
