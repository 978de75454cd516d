"""Code finds the place and judges. The model, if it is needed at all, writes a few lines."""
