"""One module a command, named as the command. Each defines `command`, and imports the rest lazily."""
