"""The live maps and the still ones."""
