"""What an agent keeps of its past: the replay buffer and the dictionaries."""
