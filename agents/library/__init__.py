"""What an agent's code can load: its workspace's custom indicators, and other agents."""
