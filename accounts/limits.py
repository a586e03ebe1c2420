"""What any input may be at most, unless its field states a limit of its own."""

MAX_NAME = 100
MAX_EMAIL = 254
MAX_SYMBOL = 40
# A thousand symbols, typed as one text.
MAX_SYMBOL_LIST = 60_000
MAX_TEXT = 500
MAX_ITEMS = 1_000
MAX_INTEGER = 2**31
MAX_NUMBER = 1e18
# Of an object whose keys are the user's own, written as JSON.
MAX_OBJECT_CHARACTERS = 200_000
MAX_OBJECT_DEPTH = 10
MAX_QUERY_VALUE = 1_000
# A path with its query string. Most proxies stop at about this too.
MAX_ADDRESS = 8_000
