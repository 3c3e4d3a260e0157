"""Real servers beside the tests: which ones a project wants, their packages, and starting them."""
