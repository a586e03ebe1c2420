"""Plans and their quotas. Nothing that exits, stops, kills or writes the ledger asks for one."""
