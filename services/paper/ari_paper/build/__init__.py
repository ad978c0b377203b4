"""From the manuscript to a PDF, and the folder in which people edit it."""
