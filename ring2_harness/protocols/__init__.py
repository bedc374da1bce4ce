"""Reply grammars and review plans, as pure functions that replay and recording share."""
