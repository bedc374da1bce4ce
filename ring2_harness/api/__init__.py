"""The public functions, one module each. Every command is a thin call into one of them."""
