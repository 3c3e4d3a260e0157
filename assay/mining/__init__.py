"""From a history to a suite, and checking that a suite still holds."""
