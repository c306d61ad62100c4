import pytest


@pytest.mark.parametrize(
    ("name", "target", "options", "rows", "numeric"),
    [
        ("adult.data", "15", {}, 32_561, 6),
        ("adult.test", "15", {}, 16_281, 6),
        ("glass.data", "11", {"header": False}, 214, 9),
        ("spam.csv", "v1", {"encoding": "iso-8859-1"}, 5_572, 0),
        ("SMSSpamCollection", "1", {}, 5_574, 0),
        ("titanic.csv", "Survived", {}, 891, 5),
        ("raisin.csv", "Class", {}, 900, 7),
        ("algerian_fires.csv", "Classes", {}, 244, 13),
        ("credito.csv", "default", {}, 10_127, 10),
        ("somerville.csv", "1", {"header": False}, 143, 6),
        ("trash_bag.csv", "종류", {"encoding": "cp949"}, 749, 15),
    ],
)
def test_files_as_found(read, data, name, target, options, rows, numeric):
    got = read(data / "as-found" / name, target=target, **options)
    broken = 1 if name == "algerian_fires.csv" else 0
    assert (len(got.rows), got.skipped, got.unlabelled) == (rows - broken, broken, 0)
    assert list(got.kinds.values()).count("numeric") == numeric
