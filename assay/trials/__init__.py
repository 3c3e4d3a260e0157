"""From a suite and some tools to trial records."""
