"""Finding where a fault lies, or where a change belongs, with no model."""
