"""The bundle format, and fetching a bundle so that no server has to be trusted. `clone.clone` is the way in."""
