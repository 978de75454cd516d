"""The built-in engine: llama.cpp's server, one process for each loaded model."""
