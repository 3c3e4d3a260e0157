"""What a person does with single tasks: read them, decide on them, reword them, and try them in any tool."""
