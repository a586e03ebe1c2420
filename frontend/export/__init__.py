"""All of a workspace's data as one zip file, which docs/workspaces.md describes."""
