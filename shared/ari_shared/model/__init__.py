"""The model client: recorded, budgeted calls that cope with the ways in which models and providers fail."""
