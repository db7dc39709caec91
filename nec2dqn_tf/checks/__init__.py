"""`nec2dqn check`: evidence that a device, or another backend, does what the CPU does."""
