"""Context for tiles: each tile against its frame and its neighbours."""

from entrotex.features.context.neighbours import add_context, context_names, smooth_scores

__all__ = ["add_context", "context_names", "smooth_scores"]
