"""Self-contained HTML reports of evaluations and studies."""
