"""The English names of the months, whatever the locale: `calendar.month_name` follows it."""

_NAMES = "january february march april may june july august september october november december"
MONTHS = _NAMES.split()
