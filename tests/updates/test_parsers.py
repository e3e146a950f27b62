import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beltsort.errors import UserError
from parsers import PARCEL, PARSERS, open_parcel

SPLICES = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=4
)


def mangled(data, splices):
    for share, length, new in splices:
        place = int(share * len(data))
        data = data[:place] + new + data[place + length :]
    return data


@pytest.mark.parametrize("name", PARSERS)
@given(SPLICES)
def test_mangled_input_is_read_or_refused_in_words(name, splices):
    parse, good = PARSERS[name]
    assert parse(good)
    try:
        parse(mangled(good, splices))
    except UserError as error:
        assert len(str(error)) > 20  # noqa: PT017


@settings(max_examples=200)
@given(SPLICES)
def test_no_change_to_an_update_goes_unnoticed(splices):
    if (data := mangled(PARCEL, splices)) != PARCEL:
        with pytest.raises(UserError):
            open_parcel(data)
