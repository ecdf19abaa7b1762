"""What people tell the assistant: keeping it, finding it again and forgetting it."""
