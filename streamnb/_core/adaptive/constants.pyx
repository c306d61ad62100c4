"""Gives the sizes in `constants.pxd` to the parts that are written in Python."""
