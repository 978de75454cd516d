"""Threads: their memory, their index, and talk among several agents."""
