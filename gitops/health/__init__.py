"""Whether an object is ready: by the rules of its kind, or by CEL expressions."""
