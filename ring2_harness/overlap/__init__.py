"""Pure comparisons of text: test items against training items, and labels against prompts."""
