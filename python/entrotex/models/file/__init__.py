"""The model file. docs/models.md describes its format."""

from entrotex.models.file.load import read_model
from entrotex.models.file.save import check_storable, write_model

__all__ = ["check_storable", "read_model", "write_model"]
