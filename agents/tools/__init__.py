"""What a model can call, in a playbook, a chat or a task."""
