"""Word ordering as a task of its own: the filter behind `order`, and the tuning of a mix."""
