"""The subcommands of `warpfold`. Each has `add_arguments(parser)` and `run(arguments)`."""
