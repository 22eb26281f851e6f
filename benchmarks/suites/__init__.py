"""One module a part of the product. Each defines `SCENARIOS`, functions from inputs to rows, by name."""
