"""The `outselect` command. Each module here adds one subcommand."""
