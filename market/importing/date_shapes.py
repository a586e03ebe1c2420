"""The ways to write a time, as patterns over text in lower case whose digits are all 0."""

import re

# A shape has a character for each byte, so letters beyond ASCII are runs of high characters.
_WORD = r"[a-z\x80-\xff]"
_MONTH = rf"(?:de )?(?P<month_name>{_WORD}{{3,24}})\.?(?: de)?"
_DAY = "(?P<day>00?)(?:st|nd|rd|th|er)?"
_YEAR = "'?(?P<year>0000|00)"
_MARK = r"[-/.]\s*"
_WEEKDAY = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+|{_WORD}+\.?,\s+)?"
_WEEKDAY_AFTER = rf"(?: ?\((?:{_WORD}+| +)\))?"
_DATES = (
    rf"(?P<year>0000){_MARK}(?P<month>00?){_MARK}(?P<day>00?)\.?",
    rf"(?P<first>00?){_MARK}(?P<second>00?){_MARK}{_YEAR}",
    rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
    rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
    rf"(?P<year>0000){_MARK}{_MONTH}[-/. ]{_DAY}\.?",
    rf"(?P<year>0000) {_MONTH} {_DAY}",
    r"(?P<year>0000) (?P<month>00?) (?P<day>00?)",
    r"(?P<first>00?) (?P<second>00?) (?P<year>0000)",
)
_MONTHS_ALONE = (
    rf"(?P<year>0000)(?:{_MARK}|m)(?P<month>00)",
    r"(?P<month>00)[-/](?P<year>0000)",
    rf"{_MONTH}[-/, ]+{_YEAR}",
)
# pandas writes a week as its first and last days.
_PERIOD = "(?P<year>0000)-(?P<month>00)-(?P<day>00)/0000-00-00"
_BEFORE_CLOCK = r"(?:t|_|,?\s+(?:at\s+|-\s+)?)"
_CLOCKS = (
    rf"{_BEFORE_CLOCK}(?P<hour>00?)[:.h](?P<minute>00)"
    r"(?:[:.](?P<seconds>00)(?:[.,:](?P<fraction>0{1,9}))?)?\s*(?:(?P<half>[ap])\.? ?m\.?)?",
    # With seconds, so that it cannot be an offset.
    r"[-:d](?P<hour>00):(?P<minute>00):(?P<seconds>00)(?:\.(?P<fraction>0{1,9}))?",
    r"\s+(?P<half>[ap])m\s*(?P<hour>00?):(?P<minute>00)(?::(?P<seconds>00))?",
    rf"{_BEFORE_CLOCK}(?P<hour>00?)[- ]?(?P<half>[ap])m",
    rf"{_BEFORE_CLOCK}(?P<hour>00)(?P<minute>00)(?P<seconds>00)?",
)
_ZONE = (
    r"\s*(?:(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
    r"(?(sign)(?: ?(?:\(.*\)|\[.*\]|utc))?)|(?P<zone_name>[a-z]{1,3}t|msk|[a-z]+/[a-z_/]+))"
)
_ISO_DIGITS = r"(?P<year>0000)(?P<month>00)(?P<day>00)"


def _forms(*dates: str) -> tuple[re.Pattern[str], ...]:
    clocks = [*(clock + _ZONE for clock in _CLOCKS), "(?P<utc>z)?"]
    return tuple(
        re.compile(rf"[\s']*{_WEEKDAY}{date}{_WEEKDAY_AFTER}{clock}\s*", re.ASCII)
        for date in dates
        for clock in clocks
    )


_PLAIN_CLOCK = r"(?P<hour>00?):(?P<minute>00)(?::(?P<seconds>00))?"
_CLOCK_BEFORE_YEAR = (
    rf"{_WEEKDAY}{_MONTH}\s+{_DAY} {_PLAIN_CLOCK}{_ZONE} (?P<year>0000)",
    *(rf"{_PLAIN_CLOCK},?\s+{date}" for date in _DATES[:4]),
)
WRITTEN = (
    *_forms(*_DATES),
    *(re.compile(rf"\s*{form}\s*") for form in (*_MONTHS_ALONE, _PERIOD, *_CLOCK_BEFORE_YEAR)),
)
# Ways to write a date in digits alone, likeliest first. A file keeps to one of them.
DIGIT_STYLES = (
    (
        *_forms(_ISO_DIGITS),
        re.compile(rf"\s*{_ISO_DIGITS}(?:(?P<hour>00)(?P<minute>00)?(?P<seconds>00)?|\.0)\s*"),
    ),
    _forms("(?P<first>00?)(?P<second>00)(?P<year>0000)"),
    _forms("(?P<first>00)(?P<second>00)(?P<year>00)"),
)
COUNT = re.compile(r"\s*(?P<sign>-?)(?P<count>0{1,19})(?:[.,](?P<fraction>0{1,17}))?\s*")
# In .NET's JSON, the count is in UTC whatever offset follows it.
WRAPPED_COUNT = re.compile(r"/date\((?P<sign>-?)(?P<count>0{1,19})(?P<fraction>)([-+]0000)?\)/")
# Counts formatted as amounts. With fewer digits, an exponent has rounded the seconds away.
GROUPED_COUNT = re.compile(rb"\s*-?0{1,3}((?:[,.' ]|\xc2\xa0|\xe2\x80\xaf)000)\1{2,5}\s*")
EXPONENT_COUNT = re.compile(rb"\s*-?0[.,]0{9,}[eE]\+?00?\s*")
