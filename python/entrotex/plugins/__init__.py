"""The registry, SPECs and function plugins."""
