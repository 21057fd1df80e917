"""What files held before and after the agent touched them, kept outside the project."""
