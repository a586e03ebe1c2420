"""Current prices: when markets trade, where bars come from, and the store of closed ones."""
