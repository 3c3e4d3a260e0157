"""Pure statistics. Nothing here imports scipy or numpy until a function needs it."""
