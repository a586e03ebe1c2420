"""Plans that are carried out with no model. The same logic runs on accounts and in backtests."""
