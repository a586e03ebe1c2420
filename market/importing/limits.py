"""How much one file may hold."""

# Applies to a gzip file's unpacked size too.
MAX_FILE_BYTES = 2**30
MAX_BARS = 10_000_000
MAX_SYMBOLS = 5_000
MAX_SYMBOL_LENGTH = 32
MAX_TIME_BYTES = 64
MAX_LINE_LENGTH = 100_000
MAX_TITLE_LINES = 100
