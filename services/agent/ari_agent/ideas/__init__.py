"""Research ideas: discussing them, choosing one, and writing its plan down."""
