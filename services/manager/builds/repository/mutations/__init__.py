"""Small changes of the kinds that most often mend real bugs, made with no model."""
