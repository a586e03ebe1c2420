"""Language models: which ones a workspace has, asking them, and what that may cost."""
