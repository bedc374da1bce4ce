"""Renderers. They read only the receipt, so they cannot show what it does not hold."""
