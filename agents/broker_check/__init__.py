"""Takes one small order through its whole life on a linked demo account."""
