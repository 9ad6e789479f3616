"""The subcommands of `tickwire`. Each offers `add_arguments(parser)` and `run(args)`."""
