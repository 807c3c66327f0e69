"""A table of vectors kept in step with files, and search over it."""

import os

os.environ.setdefault("LANCE_LOG", "error")  # its warnings, as of an empty partition, ask nothing of the user
