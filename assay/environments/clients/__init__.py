"""A reader for each package manager. It parts the user's settings into secrets and what a build may see."""
