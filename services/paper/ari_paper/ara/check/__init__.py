"""The validator. It reads files and runs nothing."""
