"""Reading a project's issues and pull requests on GitHub or GitLab, as they stood at a past moment."""
