"""Chat platforms. An adapter translates events and draws messages; it holds no rules."""
