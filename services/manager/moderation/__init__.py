"""The manager's moderation: the word list, then a classifier, then a model as judge."""
