"""Running an evaluator's protocol through batch files that someone else sends. See docs/recording.md."""
