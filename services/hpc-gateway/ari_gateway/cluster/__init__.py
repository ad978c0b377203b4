"""Jobs on a batch scheduler: one core, a thin dialect for each scheduler, and a shell on the login node."""
