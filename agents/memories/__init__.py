"""Turns paper decisions into memories, away from the path that their orders take."""
