"""The code that a build works on: the owner's checkout, the build's own history, and the way back."""
