"""Other benchmarks' formats: their problems in as suites, and suites and runs out."""
