"""The model file. docs/models.md describes its format."""

from entrotex.models.file.load import load_model
from entrotex.models.file.save import check_storable, save_model

__all__ = ["check_storable", "load_model", "save_model"]
