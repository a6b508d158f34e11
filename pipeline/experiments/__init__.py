"""The three experiments, as Luigi tasks that plan graphs of stages."""
