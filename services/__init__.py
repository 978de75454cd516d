"""The processes of a team. They never import each other."""
