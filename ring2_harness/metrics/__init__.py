"""Pure formulas, each written once."""
