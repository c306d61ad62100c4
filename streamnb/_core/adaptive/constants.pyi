LANES: int
CODES: int
MISSING: int
RARE: int
MAX_COLUMNS: int
