"""Month names and their abbreviations, in the locales whose timestamps are read."""

from branchwise.months import MONTHS

_LANGUAGES = [
    " ".join(MONTHS),
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januar februar marts april maj juni juli august september oktober november desember",  # Scandinavian
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
    "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",  # noqa: RUF001
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
]
_NUMBERS = {
    name[:length]: number
    for language in _LANGUAGES
    for number, name in enumerate(language.split(), 1)
    for length in (3, 4, 5, None)
    if name[:length] != "jui"  # June or July
} | {"mrz": 3, "mrt": 3, "jän": 1, "jänner": 1, "май": 5}

ANY_MONTH = "|".join(sorted(_NUMBERS, key=len, reverse=True))  # a regular expression, in lower case


def month_number(name: str) -> int:
    """From 1 to 12, or 0 if it names no month."""
    return _NUMBERS.get(name.lower()) or _NUMBERS.get(name[:3].lower(), 0)
