"""Runs tenant code in a confined process, and trusts nothing that comes back."""
