"""The manuscript. A model writes markup that names facts; the system prints the values and the LaTeX."""
