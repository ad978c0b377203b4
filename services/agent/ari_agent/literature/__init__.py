"""Prior work: scholarly indexes, the web, and the user's own files."""
