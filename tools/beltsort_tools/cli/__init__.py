"""The subcommands that the tools add."""
