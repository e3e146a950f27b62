"""The example site with some keys changed."""

from beltsort.site.load import EXAMPLE_SITE, parse_site

EXAMPLE = EXAMPLE_SITE.read_text()
_ENCODER = EXAMPLE[EXAMPLE.index('kind = "encoder"') : EXAMPLE.index("[sorting]")]
PICTURE_ODOMETER = {_ENCODER: 'kind = "picture"\n'}
FIXED_ODOMETER = {_ENCODER: 'kind = "fixed"\nspeed_m_per_s = 2.0\nrunning_pin = 5\n'}


def site_text(changes):
    text = EXAMPLE
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def site_with(changes):
    return parse_site(site_text(changes), EXAMPLE_SITE).site
