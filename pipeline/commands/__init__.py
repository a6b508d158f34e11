"""The subcommands of `lopside`."""
