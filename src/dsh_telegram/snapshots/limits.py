"""How much the snapshots keep."""

MAX_FILES = 100_000  # in a project, with its folders and links
MAX_DEPTH = 100  # folders below this are not covered
MAX_FILE_BYTES = 8 * 2**20
MAX_IGNORED_FILE_BYTES = 256 * 2**10
MAX_PROJECT_BYTES = 512 * 2**20  # of the files that are kept
MAX_STORE_BYTES = 2**30
MAX_AGE_SECONDS = 14 * 24 * 3600
