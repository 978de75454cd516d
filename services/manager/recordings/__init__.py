"""The record, and the text files that mirror it."""
