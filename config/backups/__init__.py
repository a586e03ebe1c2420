"""The `backup` and `restore` commands, and the backup that comes before an upgrade."""
