"""`assay import swebench`: each row becomes a commit, and goes through the gate as a mined one does."""
