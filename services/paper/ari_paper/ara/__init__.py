"""The Agent-Native Research Artifact, `ara/`: exporting a run as one, and checking anyone's."""
