"""Flux's source objects as trees. Each kind is a module, named in `order.KINDS`."""
