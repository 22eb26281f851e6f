"""Flux's post-build substitution of `${variables}`."""

from gitops.substitute.expand import Expansion, Variables, expand

__all__ = ["Expansion", "Variables", "expand"]
