"""Homecrew as a program that other tools start, and talk to over its standard input and output."""
