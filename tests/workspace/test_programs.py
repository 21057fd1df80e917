from tenon.workspace.programs import names_in


def test_a_listing_of_several_pieces_loses_no_name():
    names = [f"榫卯/{number:0100}" for number in range(25_000)]
    assert list(names_in("".join(f"{name}\0" for name in names).encode())) == names
    assert not list(names_in(b""))
