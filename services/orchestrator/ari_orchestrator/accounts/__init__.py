"""Several users, one bill: tokens, permissions, spending caps and fair shares."""
