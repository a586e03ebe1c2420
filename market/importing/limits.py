"""How much one file may hold."""

# Applies to the unpacked size too.
MAX_FILE_BYTES = 2**30
MAX_BARS = 10_000_000
MAX_SYMBOLS = 5_000
MAX_SYMBOL_LENGTH = 32
MAX_TIME_BYTES = 64
MAX_LINE_LENGTH = 100_000
MAX_TITLE_LINES = 100
MAX_COLUMNS = 5_000
# An archive in an archive, such as a gzip file in a zip.
MAX_LAYERS = 3
# What has to be held in memory at once: nested JSON, or a workbook apart from its sheets.
MAX_WHOLE_BYTES = 2**27
MAX_WHOLE_CONTAINERS = 2_000_000
MAX_SHEET_ROWS = 2**20
