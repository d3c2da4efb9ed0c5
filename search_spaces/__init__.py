"""Search spaces: the built-in YAML files, and the schema that validates any such file."""

from search_spaces.loading import built_in_spaces, load_space
from search_spaces.schema import Range, Space

__all__ = ["Range", "Space", "built_in_spaces", "load_space"]
