"""Densities in two and three variables.

reading -> density -> polar coordinates, if they help -> plan -> steps, and laws for the sampler
"""

from derive.joint.start import from_joint_pdf

__all__ = ["from_joint_pdf"]
